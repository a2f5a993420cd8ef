"""Generates texts with and without secrets from a seed, so that the repository holds no key-shaped literal.

In a template, `«kind»` or `«kind length»` is a generated value. In a secret template, the last one is the secret.
"""

import base64
import random
import re
import string
import uuid

BASE62 = string.ascii_letters + string.digits
ALPHABETS = {
    "alnum": BASE62,
    "url": BASE62 + "-_",
    "b64": BASE62 + "+/",
    "hex": "0123456789abcdef",
    "upper": string.ascii_uppercase + string.digits,
    "lower": string.ascii_lowercase + string.digits,
    "letters": string.ascii_lowercase,
    "digits": string.digits,
}
WORDS = ("otter", "maple", "violet", "harbor", "copper", "winter", "falcon", "meadow", "pickle", "lantern")

VENDOR_FORMATS = """
sk-ant-api03-«url 90» sk-proj-«url 60» sk-«alnum 48» sk-or-v1-«hex 64» sk-«hex 32» xai-«alnum 80» gsk_«alnum 52»
pplx-«alnum 48» hf_«alnum 34» r8_«alnum 37» ghp_«alnum 36» ghs_«alnum 36» github_pat_«alnum 22»_«alnum 59»
glpat-«url 20» lin_api_«alnum 40» ntn_«alnum 46» secret_«alnum 43» xoxb-«digits 12»-«digits 12»-«alnum 24»
AKIA«upper 16» AIza«url 35» ya29.«url 80» GOCSPX-«url 28» sk_live_«alnum 24» rk_test_«alnum 24» whsec_«alnum 32»
SG.«url 22».«url 43» key-«hex 32» shpat_«hex 32» dop_v1_«hex 64» sbp_«hex 40» npm_«alnum 36» dckr_pat_«url 27»
pypi-AgE«url 70» dapi«hex 32» hvs.«url 40» dp.st.prod.«alnum 40» glsa_«alnum 32»_«hex 8» PMAK-«hex 24»-«hex 34»
NRAK-«upper 27» ATATT3«url 80» tskey-auth-«alnum 12»-«alnum 32» «digits 10»:AA«url 33» eyJ«url 30».eyJ«url 40».«url 43»
AGE-SECRET-KEY-1«upper 58» figd_«url 40» unknownvendor_«alnum 40» «alnum 32» «b64 40» «b64 43»= «url 43»
"""
VENDOR_CONTEXTS = ("{}", "why does {} give a 401?", "Remove {} from the fixture", "- [ ] revoke `{}`", 'Client("{}")')

SECRET_TEMPLATES = r"""
DB_PASS=«password»
export PGPASSWORD=«word»
MYSQL_PWD=«password» mysql -h db
SMTP_PASSWORD="«phrase»"
REDIS_AUTH=«alnum 14»
DD_API_KEY=«hex 32»
HEROKU_API_KEY=«uuid»
STRIPE_KEY=«lower 24»
SECRET_KEY_BASE=«hex 64»
API_TOKEN_PROD=«lower 20»
JWT_SECRET=«slug»
AZURE_DEVOPS_PAT=«lower 52»
ENV ADMIN_PW «password»
aws_secret_access_key = «b64 40»
spring.datasource.password=«password»
      POSTGRES_PASSWORD: «word»
  password: «word»
client_secret: «url 20»
{"user": "sam", "password": "«password»"}
{\"apiKey\": \"«hex 32»\"}
const dbPassword = '«password»';
password: str = "«password»"
token := "«lower 26»"
'secret' => '«password»',
config["api_key"] = "«hex 32»"
define('DB_PASSWORD', '«password»');
<password>«password»</password>
<add key="ApiKey" value="«hex 32»" />
- name: DB_PASSWORD⏎  value: «password»
//registry.example.test/:_authToken=«uuid»
machine api.example.test login sam password «password»
db.example.test:5432:app:sam:«password»
Server=db;User Id=sa;Password=«password»;Encrypt=true
AccountName=files;AccountKey=«b64 86»==;EndpointSuffix=example.test
requirepass «password»
psk="«phrase»"
- **password**: «password»
the password for staging is «password»
The wifi password is «slug».
my passphrase is "«phrase»"
I changed the admin password to «password» yesterday
password for the read replica: «password»
use «password» as the password
try password «password» and tell me what happens
pw is «password»
user sam, pass «password»
log in with admin / «password»
creds are deploy:«password»
the PIN is «digits 6»
Set the root password on the new box, it's «password»
here is the api key «hex 32»
the token for the bot is «lower 30»
Use this Datadog key for now: «hex 32»
rotate the webhook secret «hex 40»
our license key is «upper 5»-«upper 5»-«upper 5»-«upper 5»
the Heroku token is «uuid»
mysql -u root -p«password» shop
mysqldump -h db -uapp -p'«password»' shop
curl -u admin:«password» https://ci.example.test
curl --user "sam:«word»" https://ci.example.test
sshpass -p «word» ssh sam@host
redis-cli -h cache -a «password» ping
docker login -u sam -p «password» registry.example.test
mongosh --host db -u app -p «password»
sqlcmd -S db -U sa -P '«password»'
sqlplus app/«alnum 10»@orcl
ldapsearch -x -D cn=admin -w «password»
unzip -P «password» export.zip
openssl pkcs12 -export -passout pass:«password»
keytool -list -storepass «password»
htpasswd -b .htpasswd sam «password»
echo «password» | sudo -S reboot
smbclient //files/share -U sam%«password»
deploy --token «hex 24»
tool --password=«word» --verbose
tool --api-key «lower 20»
gh secret set DEPLOY --body «password»
kubectl create secret generic db --from-literal=password=«password»
vault login «alnum 26»
CREATE USER app IDENTIFIED BY '«password»';
ALTER ROLE app WITH PASSWORD '«word»';
requests.get(url, auth=("sam", "«password»"))
postgres://app:«password»@db.example.test:5432/app
postgres://app:«alnum 5»#«alnum 6»@db/app
amqp://app:«alnum 5»/«alnum 6»@queue/
mongodb+srv://app:p@«alnum 8»@cluster.example.test/app
redis://:«word»@cache:6379/0
https://«hex 32»@errors.example.test/12
app:«password»@tcp(db:3306)/app
https://api.example.test/v1?api_key=«hex 20»&page=2
https://files.example.test/a.zip?sv=2024&sig=«alnum 20»%3D
https://app.example.test/callback?code=«lower 20»
https://hooks.slack.com/services/T«upper 8»/B«upper 8»/«alnum 24»
https://discord.com/api/webhooks/«digits 18»/«url 60»
Authorization: Bearer «lower 24»
Authorization: Basic «basic»
-H "X-Api-Key: «uuid»"
-H 'PRIVATE-TOKEN: «alnum 20»'
Cookie: theme=dark; sessionid=«lower 32»
-----BEGIN OPENSSH «label»-----⏎«b64 64»
"""

INNOCENT_TEMPLATES = r"""
id = Column(Integer, primary_key=True)
API_KEY=$OPENAI_API_KEY
DB_PASSWORD=${DB_PASSWORD}
TOKEN=$(gh auth token)
token: ${{ secrets.GITHUB_TOKEN }}
password: "{{ vault_db_password }}"
API_KEY=<your-api-key>
API_KEY=your_api_key_here
OPENAI_API_KEY=sk-...
GITHUB_TOKEN=ghp_xxxxxxxxxxxxxxxxxxxx
password: ********
set PASSWORD=%DB_PASSWORD%
api_key = os.environ["API_KEY"]
const token = process.env.GITHUB_TOKEN;
password = getpass.getpass()
token = await fetchToken(user)
connect(password=db_password, user=user)
login(password=password)
self.secret_key = settings.SECRET_KEY
password: string;
password: z.string().min(8)
secret: SecretStr
token: Optional[str] = None
apiKey: config.apiKey,
password = var.db_password
if password == confirmation:
max_tokens=4096
token_count = 128000
tokenizer=cl100k_base
PASSWORD_MIN_LENGTH=12
PASSWORD_FILE=/run/secrets/db_password
private_key: ~/.ssh/id_ed25519
GOOGLE_APPLICATION_CREDENTIALS=./service-account-2.json
sort_key=created_at
cache_key = "user:1234:profile"
Idempotency-Key: «uuid»
<li key={item.id}>
key: build-linux-node20
secretName: api-tls-2026
credentials: "include"
auth: oauth2
PWD=/home/sam/code
feature/sk-1234-add-retry
sk-learn-pipeline-for-churn-v2
fix/key-rotation-for-oauth2-clients
xai-integration-tests-v2
hf_hub_download_with_retry2
npm_config_cache_directory
Renew the deploy token: 2026-11-20
Rotate the API key: 11/20/2026
The token is 3600s
Token expires 2026-11-20T10:00:00Z
Change the password by 2026-12-01
password: expired
the password is wrong
The password is stored in 1Password
the password is hashed with argon2id
Switch password hashing to PBKDF2-SHA256
The secret is rotated every 90 days
the key is to keep functions small
Fix password reset for OAuth2 users (#4821)
Password reset is tracked in AUTH-1234
Send the password reset to sam2@example.com
the password check is in src/auth/login.py:120
Fix token refresh, broken in «hex 40»
Revert the API key change from commit «hex 40»
The auth fix is «hex 7»
token bug in session «uuid»
All tests pass on python3.15
Second pass: cleanup
pass the token to refreshAccessTokenV2
Pin numpy to 2.3.1
Bearer tokens are validated by the gateway
Authorization: Bearer $TOKEN
Authorization: Bearer <token>
Secret Santa: 12/18
Key takeaway: latency fell 40%
test_refresh_token_is_rejected_after_30_days_when_user_has_2fa_enabled
testShouldReturn404WhenUserIdIsUnknownAndOAuth2TokenExpired
AbstractSingletonProxyFactoryBean2Impl
useS3MultipartUploadWithSha256Checksum
TestHTTP2ServerTLS13HandshakeTimeout
convertUtf8ToBase64UrlSafeV2
X86_64_UNKNOWN_LINUX_GNU_OPENSSL_DIR
Q3-2026_Report-v2-x86_64-FINAL
numpy-2.3.1-cp315-cp315-manylinux_2_28_x86_64.whl
20261110093000_AddIndexToUsersEmail
«hex 40»
sha256:«hex 64»
"integrity": "sha512-«b64 86»=="
golang.org/x/text v0.20.0 h1:«b64 43»=
SHA256:«b64 43»
ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI«b64 43» sam@laptop
data:image/png;base64,iVBORw0KGgo«b64 60»
claude --resume «uuid»
01J«upper 23»
customer cus_«alnum 14» paid pi_«alnum 24»
toolu_01«alnum 22»
request id «alnum 28»
after: "«cursor»"
0x«hex 40»
api-7d9f8b6c5d-«lower 5»
dist/assets/index-«alnum 8».js
/var/folders/zz/«lower 30»/T/tmp«lower 8»
/Users/sam/Library/Caches/App2/«alnum 24»/data
https://docs.google.com/document/d/«url 44»/edit
https://www.youtube.com/watch?v=«url 11»
https://github.com/acme/api/commit/«hex 40»
https://example.test/search?key=name&page=2
http://localhost:3000/@vite/client
https://example.test:8443/users/sam@example.test
ssh://git@example.test:2222/acme/api.git
ssh://deploy@example.test/srv
git@github.com:acme/api.git
postgres://app:${DB_PASSWORD}@db:5432/app
postgres://user:password@localhost/app
mysql -u root -p shop
mysql -h db -P3306 -u app -p
docker run -u 1000:1000 -p 8080:80 nginx
docker run --name mysql -p3306:3306 mysql
docker login -u sam --password-stdin
curl -u "$USER:$TOKEN" https://ci.example.test
git push -u origin main:release
mkdir -p build/keys2
ssh -p 2222 sam@host
date -u +%H:%M:%S
you can pass `spec=True` to the mock
def login(user='', passwd='', account=''):
click.prompt("Password", hide_input=True)
tool --token-file ./token.txt --key id
"""


def generate_password(generator):
    word, other_word = generator.sample(WORDS, 2)
    symbol, number = generator.choice("!@#$%^&*"), generator.randrange(10, 2030)
    characters = "".join(generator.choices(BASE62, k=10))
    return generator.choice(
        (
            f"{word}{number}",
            f"{word.title()}{number}{symbol}",
            f"{word.title()}{symbol}{other_word.title()}{number}",
            f"{word.title()}-{other_word}-{number}",
            f"{characters[:5]}{symbol}{characters[5:]}{number}",
            f"{characters}{number}",
        )
    )


def generate_value(generator, kind, length=""):
    if length:
        return "".join(generator.choices(ALPHABETS[kind], k=int(length)))
    words = generator.sample(WORDS, 4)
    return {
        "password": generate_password(generator),
        "word": words[0] + words[1],
        "phrase": " ".join(words),
        "slug": "-".join(words),
        "uuid": str(uuid.UUID(int=generator.getrandbits(128), version=4)),
        "basic": base64.b64encode(f"sam:{generate_password(generator)}".encode()).decode(),
        "cursor": base64.b64encode(f"cursor:v2:{words[0]}:{generator.getrandbits(32)}".encode()).decode(),
        "label": "PRIVATE KEY",
    }[kind]


def expand_template(generator, template):
    """Return the text of `template`, and its last generated value."""
    values = [""]

    def replace_field(match):
        values.append(generate_value(generator, *match[1].split()))
        return values[-1]

    return re.sub("«(.*?)»", replace_field, template.replace("⏎", "\n")), values[-1]


def generate_secret_cases(seed):
    """Return pairs of a text and the secret in it."""
    generator = random.Random(seed)
    vendor_formats = re.findall(r"(?:«.*?»|\S)+", VENDOR_FORMATS)
    templates = [generator.choice(VENDOR_CONTEXTS).format(vendor_format) for vendor_format in vendor_formats]
    return [expand_template(generator, template) for template in templates + SECRET_TEMPLATES.strip().splitlines()]


def generate_innocent_texts(seed):
    generator = random.Random(seed)
    return [expand_template(generator, template)[0] for template in INNOCENT_TEMPLATES.strip().splitlines()]


def is_leaked(secret, text):
    """Return whether `text` has any eight consecutive characters of `secret`, or all of a shorter one."""
    return any(secret[index : index + 8] in text for index in range(max(1, len(secret) - 7)))


SHORT_TOKEN = generate_value(random.Random(1), "alnum", 12)
HYPHENATED_TOKEN = "-".join(generate_value(random.Random(seed), "lower", 4) for seed in range(3))
