"""A mock of GitHub's GraphQL API, which the real `gh` reaches through a Unix socket.

Each query is validated and executed against GitHub's published schema, so a misspelt field fails here too.
"""

import json
import socketserver
import tempfile
import threading
from collections import defaultdict
from contextlib import contextmanager, suppress
from functools import cache
from http.server import BaseHTTPRequestHandler
from pathlib import Path

from graphql import build_schema, graphql_sync

SCHEMA_PATH = Path(__file__).parents[2] / ".tools/github-schema/node_modules/@octokit/graphql-schema/schema.graphql"
_SEARCH_NAMES_BY_QUALIFIER = {
    "user-review-requested:@me": "review",
    "review-requested:@me": "team",
    "is:merged": "merged",
    "author:@me": "mine",
    "assignee:@me": "assigned",
}


@cache
def load_schema():
    return build_schema(SCHEMA_PATH.read_text(), assume_valid=True)


def build_user(login):
    return {"__typename": "User", "login": login}


def build_node(
    reference,
    title="Add retries",
    *,
    checks=None,
    oid="0" * 40,
    committed_at="2027-01-04T12:00:00Z",
    reviews=None,
    requested=("kim",),
    threads=(),
    **fields,
):
    """Build the pull request `reference`, such as "acme/api#7". `reviews` maps logins to review states.

    `threads` has the author of the last comment of each unresolved thread.
    """
    name, number = reference.split("#")
    review_nodes = [{"state": state, "author": build_user(login)} for login, state in (reviews or {}).items()]
    commit = {"oid": oid, "committedDate": committed_at, "statusCheckRollup": checks and {"state": checks}}
    return {
        "__typename": "PullRequest",
        "number": int(number),
        "title": title,
        "isDraft": False,
        "createdAt": "2027-01-03T12:00:00Z",
        "updatedAt": "2027-01-04T12:00:00Z",
        "author": build_user("kim"),
        "repository": {"nameWithOwner": name},
        "headRepository": {"nameWithOwner": name},
        "headRefName": f"branch-{number}",
        "mergeable": "MERGEABLE",
        "commits": {"nodes": [{"commit": commit}]},
        "latestOpinionatedReviews": {"nodes": review_nodes},
        "reviewRequests": {"nodes": [{"requestedReviewer": build_user(login)} for login in requested]},
        "timelineItems": {"nodes": []},
        "state": "OPEN",
        "baseRefName": "main",
        "isInMergeQueue": False,
        "mergeStateStatus": "CLEAN",
        "assignees": {"nodes": [build_user("sam")]},
        "reviewThreads": {
            "nodes": [
                {"isResolved": False, "comments": {"nodes": [{"author": build_user(login)}]}} for login in threads
            ]
        },
    } | fields


class GitHubAPI:
    def __init__(self):
        self.nodes = defaultdict(list)  # By search name. A node that is an exception becomes a partial error.
        self.raw_response = None  # A status and a body that replace the result.
        self.hosts = []  # Of each request.
        self.login = "sam"
        self.transient_failures = []  # Each status answers one request.
        # What a lookup by number finds, by reference, in place of the listed node. Any other node is closed.
        self.lookups = {}

    def execute_search(self, _info, query, first, after=None, **_arguments):
        name = next(name for qualifier, name in _SEARCH_NAMES_BY_QUALIFIER.items() if qualifier in query.split())
        nodes, start = self.nodes[name] + (self.nodes["review"] if name == "team" else []), int(after or 0)
        page_info = {"hasNextPage": start + first < len(nodes), "endCursor": str(start + first)}
        return {"issueCount": len(nodes), "nodes": nodes[start : start + first], "pageInfo": page_info}

    def find_repository(self, _info, owner, name, **_arguments):
        def find_node(_info, number):
            reference = f"{owner}/{name}#{number}"
            nodes = (node for group in list(self.nodes.values()) for node in group if isinstance(node, dict))
            listed = {f"{node['repository']['nameWithOwner']}#{node['number']}": node for node in nodes}
            return (listed | self.lookups).get(reference, build_node(reference, state="CLOSED"))

        return {"pullRequest": find_node, "issue": find_node}

    def build_response(self, request):
        with suppress(IndexError):
            return self.transient_failures.pop(), "<html>"
        root = {"viewer": {"login": self.login}, "search": self.execute_search, "repository": self.find_repository}
        result = graphql_sync(load_schema(), request["query"], root, variable_values=request.get("variables"))
        return self.raw_response or (200, json.dumps(result.formatted))

    @contextmanager
    def serve(self, user):
        """Give `user` a stored `gh` login for github.com, and route all of its requests here."""
        api = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                api.hosts.append(self.headers["Host"])
                status, body = api.build_response(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                self.send_response(status)
                self.send_header("Content-Type", "application/json" if body.startswith("{") else "text/html")
                self.send_header("Content-Length", str(len(body.encode())))
                self.end_headers()
                self.wfile.write(body.encode())

            def log_message(self, *_arguments):
                pass

        load_schema()
        with tempfile.TemporaryDirectory() as directory:  # A socket's path is limited to about 100 bytes.
            self.socket_path = Path(directory, "api.sock")
            user.env["GH_CONFIG_DIR"] = str(user.home / "gh")
            user.write_file("gh/config.yml", f'version: "1"\nhttp_unix_socket: {self.socket_path}\n')
            user.write_file("gh/hosts.yml", "github.com:\n    user: sam\n    oauth_token: dummy\n")
            with socketserver.ThreadingUnixStreamServer(str(self.socket_path), Handler) as server:
                threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
                yield self
                server.shutdown()
