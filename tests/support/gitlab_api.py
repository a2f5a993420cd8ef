"""A mock of the parts of GitLab's REST API that are read, which the real `glab` reaches over loopback HTTP."""

import json
import re
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit
from zlib import crc32


def find_glab_binary():
    """Return the binary that `make glab` installs, or else one on PATH, or None."""
    return shutil.which("glab", path=str(Path(__file__).parents[2] / ".tools/glab/bin")) or shutil.which("glab")


def build_item(reference, title="Add retries", *, author="sam", reviewers=None, approvers=(), pipeline=None, **fields):
    """Build a merge request, such as "acme/api!7", or an issue, "acme/api#3". `reviewers` maps usernames to states."""
    path, separator, number = re.split("([#!])", reference)
    reviewers = {"kim": "unreviewed"} if reviewers is None else reviewers
    collection = "issues" if separator == "#" else "merge_requests"
    return {
        "iid": int(number),
        "project_id": crc32(path.encode()),
        "title": title,
        "state": "opened",
        "web_url": f"https://gitlab.test/{path}/-/{collection}/{number}",
        "references": {"full": reference},
        "created_at": "2027-01-03T12:00:00.000Z",
        "updated_at": "2027-01-04T12:00:00.000Z",
        "author": {"username": author},
        "assignees": [{"username": "sam"}] if separator == "#" else [],
        "reviewers": [{"username": name} for name in reviewers],
        "source_branch": f"branch-{number}",
        "target_branch": "main",
        "sha": "0" * 40,
        "detailed_merge_status": "mergeable",
        "head_pipeline": pipeline and {"status": pipeline, "sha": "0" * 40},
        # These are the replies of the endpoints below the merge request's own.
        "/reviewers": [{"user": {"username": name}, "state": state} for name, state in reviewers.items()],
        "/approvals": {"approved_by": [{"user": {"username": name}} for name in approvers]},
        "/commits": [{"committed_date": "2027-01-04T18:00:00.000+00:00"}],
    } | fields


def _get_collection(item):
    return "issues" if "#" in item["references"]["full"] else "merge_requests"


def _select_fields(item, omitted=()):
    return {name: value for name, value in item.items() if not name.startswith("/") and name not in omitted}


class GitLabAPI:
    def __init__(self):
        self.items = []
        self.are_lists_empty = False
        self.status = 200
        self.forbidden_suffixes = ()
        self.tokens = []  # Of each request.

    def list_items(self, collection, query):
        def is_listed(item):
            usernames = {
                "created_by_me": [item["author"]["username"]],
                "assigned_to_me": [user["username"] for user in item["assignees"]],
                "all": [user["username"] for user in item["reviewers"]],
            }[query["scope"]]
            is_own = query.get("reviewer_username", "sam") in usernames
            return is_own and (_get_collection(item), item["state"]) == (collection, query["state"])

        items = [] if self.are_lists_empty else filter(is_listed, self.items)
        return [_select_fields(item, ["head_pipeline"]) for item in items]

    def build_response(self, path, query):
        """Return the body for `path`, or None if there is no such resource."""
        match path.removeprefix("/api/v4/").split("/"):
            case ["user"]:
                return {"username": "sam"}
            case [collection]:
                return self.list_items(collection, query)
            case ["projects", project, collection, number, *rest]:
                for item in self.items:
                    names = (str(item["project_id"]), re.split("[#!]", item["references"]["full"])[0])
                    if unquote(project) in names and (_get_collection(item), str(item["iid"])) == (collection, number):
                        return item[f"/{rest[0]}"] if rest else _select_fields(item)
        return None

    @contextmanager
    def serve(self, user):
        """Give `user` a stored `glab` login for this server, whose address is `host`."""
        api = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                api.tokens.append(self.headers["Private-Token"])
                url = urlsplit(self.path)
                body = api.build_response(url.path, query := dict(parse_qsl(url.query)))
                status = 404 if body is None else api.status
                status = 403 if url.path.endswith(api.forbidden_suffixes) else status
                self.send_response(status)
                if isinstance(body, list):
                    self.send_header("X-Total", str(len(body)))
                    body = body[: int(query.get("per_page", 20))]
                content = json.dumps(body if status == 200 else {"message": f"{status} Error"}).encode()
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)

            def log_message(self, *_arguments):
                pass

        with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            self.host = f"127.0.0.1:{server.server_port}"
            settings = f"        api_protocol: http\n        api_host: {self.host}\n        token: dummy\n"
            config = f"hosts:\n    gitlab.test:\n        token:\n    {self.host}:\n{settings}"
            user.write_file(".config/glab-cli/config.yml", config).chmod(0o600)
            threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
            yield self
            server.shutdown()
