"""Settings. What an operator may change comes from the environment, as docs/operate/deployment.md lists."""

from urllib.parse import urlsplit

import django_stubs_ext
import environ

from shoal.apps.sign_in import config as sign_in
from shoal.apps.webhooks import addresses as webhook_addresses
from shoal.core import env_vars, limits, logs, paths
from shoal.database.config import database_from_url
from shoal.files.config import storage_from_url
from shoal.runner.images import image
from shoal.sandbox import machine
from verifiers.readers import room

django_stubs_ext.monkeypatch()
env = environ.Env()

HOME = paths.open_home()
REPOSITORIES = HOME / "repositories"
CACHE = HOME / "cache"
CACHE_BYTES = int(env_vars.number("SHOAL_CACHE_GB", 50) * limits.GB)
ENVIRONMENTS = HOME / "environments"
ENVIRONMENTS_BYTES = int(env_vars.number("SHOAL_ENVIRONMENTS_GB", 50) * limits.GB)
UPLOADS = HOME / "uploads"
SCRATCH = HOME / "scratch"

SECRET_KEY = env.str("SHOAL_SECRET_KEY", "") or paths.secret_key(HOME)
DEBUG = env_vars.switch("SHOAL_DEBUG", False)

PUBLIC_URL = env_vars.address("SHOAL_PUBLIC_URL", "https", "http").rstrip("/")
if PUBLIC_URL and (not urlsplit(PUBLIC_URL).hostname or urlsplit(PUBLIC_URL).path):
    raise ValueError("SHOAL_PUBLIC_URL must name a host and no path, as in https://shoal.example.org")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *env.list("SHOAL_ALLOWED_HOSTS", default=[])]
if DEBUG and (PUBLIC_URL or env.list("SHOAL_ALLOWED_HOSTS", default=[])):
    raise ValueError("SHOAL_DEBUG shows secrets, so it cannot go with --host, SHOAL_PUBLIC_URL or SHOAL_ALLOWED_HOSTS")
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = PUBLIC_URL.startswith("https://")
if SECURE_SSL_REDIRECT:
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    SECURE_REDIRECT_EXEMPT = ["^healthz$"]
    # No header can set this key. uvicorn reads X-Forwarded-Proto itself, and only from a proxy that it trusts.
    SECURE_PROXY_SSL_HEADER = ("shoal.local", "yes")
    SECURE_HSTS_SECONDS = env_vars.whole("SHOAL_HSTS_SECONDS", 365 * 86_400, least=0)
    # These would have HSTS claim subdomains and preloading. Other hosts are not Shoal's, and neither is soon undone.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

REQUIRE_LOGIN = env_vars.switch("SHOAL_REQUIRE_LOGIN", False)
SANDBOX = env_vars.text("SHOAL_SANDBOX", "auto")
SIGNUP = env.str("SHOAL_SIGNUP", "") or ("invitation" if REQUIRE_LOGIN or SANDBOX == "none" else "open")
if SIGNUP not in ("open", "invitation", "closed"):
    raise ValueError(f"SHOAL_SIGNUP must be open, invitation or closed, not {SIGNUP!r}")
if REQUIRE_LOGIN and SIGNUP == "open":
    raise ValueError("With SHOAL_REQUIRE_LOGIN, SHOAL_SIGNUP must be invitation or closed, or anyone could get in")
if SANDBOX == "none" and SIGNUP == "open":
    raise ValueError(
        "With no sandbox (--trust-code, SHOAL_SANDBOX=none), SHOAL_SIGNUP must be invitation or closed, "
        "or anyone who reaches the site could run code as you"
    )

SENDS_MAIL = bool(env_vars.address("SHOAL_EMAIL_URL", "smtp+tls", "smtp+ssl", "smtp"))
if SENDS_MAIL:
    if not PUBLIC_URL:
        raise ValueError("SHOAL_EMAIL_URL needs SHOAL_PUBLIC_URL, from which the links in mail are made")
    vars().update(env.email_url("SHOAL_EMAIL_URL"))
    DEFAULT_FROM_EMAIL = env.str("SHOAL_EMAIL_FROM", f"shoal@{urlsplit(PUBLIC_URL).hostname}")
EMAIL_TIMEOUT = 20
PASSWORD_RESET_TIMEOUT = 86_400

WEBHOOKS = webhook_addresses.from_environment()
if WEBHOOKS and not PUBLIC_URL:
    raise ValueError("SHOAL_WEBHOOK_URLS needs SHOAL_PUBLIC_URL, from which the links in events are made")

RATE_LIMITS = env_vars.switch("SHOAL_RATE_LIMITS", True)
REQUESTS_AT_ONCE = env_vars.whole("SHOAL_REQUESTS_AT_ONCE", 8, least=2)
LINE_SECONDS = env_vars.number("SHOAL_LINE_SECONDS", 20, least=1)

WORKERS = env_vars.switch("SHOAL_WORKERS", True)
# Off where all jobs are left to runners.
JOBS = env_vars.switch("SHOAL_JOBS", True)
JOB_SLOTS = env_vars.whole("SHOAL_JOB_SLOTS", 2)
PACKAGE_INDEX = env.str("SHOAL_PACKAGE_INDEX", "")
IMAGE_REGISTRIES = env_vars.text("SHOAL_IMAGE_REGISTRIES").lower().replace(",", " ").split()
if any("://" in registry or "*" in registry for registry in IMAGE_REGISTRIES):
    raise ValueError("SHOAL_IMAGE_REGISTRIES takes hosts, such as ghcr.io or docker.io/rocker, with no https:// or *")
ARCHITECTURE = env_vars.text("SHOAL_ARCHITECTURE") or image.architecture()
if ARCHITECTURE not in (*image.ARCHITECTURES.values(), image.architecture()):
    raise ValueError(f"SHOAL_ARCHITECTURE must be {' or '.join(image.ARCHITECTURES.values())}")
WORKER_MEMORY_MB = env_vars.whole("SHOAL_WORKER_MEMORY_MB", machine.memory_bytes() // limits.MB)
WORKER_CORES = env_vars.whole("SHOAL_WORKER_CORES", machine.cores())
JOBS_PER_PERSON = env_vars.whole("SHOAL_JOBS_PER_PERSON", 2)
DAILY_CHECKS = env_vars.whole("SHOAL_DAILY_CHECKS", 100, least=0)
LEASE_SECONDS = env_vars.number("SHOAL_LEASE_SECONDS", 30, least=1)
VERIFIER_MEMORY_MB = env_vars.whole("SHOAL_VERIFIER_MEMORY_MB", 8192)
UNPACKED_GB = room.unpacked_bytes() // limits.GB

INSTALLED_APPS = [
    "shoal.apps.accounts",
    "shoal.apps.activity",
    "shoal.apps.benchmarks",
    "shoal.apps.challenges",
    "shoal.apps.assets",
    "shoal.apps.images",
    "shoal.apps.issues",
    "shoal.apps.routes",
    "shoal.apps.trees",
    "shoal.apps.workers",
    "shoal.apps.runners",
    "shoal.apps.jobs",
    "shoal.apps.checks",
    "shoal.apps.confirmations",
    "shoal.apps.adoptions",
    "shoal.apps.notes",
    "shoal.apps.releases",
    "shoal.apps.rounds",
    "shoal.apps.search",
    "shoal.apps.suites",
    "shoal.apps.sign_in",
    "shoal.apps.webhooks",
    "shoal.apps.notifications",
    "shoal.board",
    "shoal.composition",
    "shoal.web",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "rest_framework",
    "drf_spectacular_sidecar",
]

MIDDLEWARE = [
    "shoal.web.middleware.local",
    "django.middleware.security.SecurityMiddleware",
    "shoal.web.access_control.keep_machines_out",
    "shoal.web.middleware.cors",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "shoal.web.middleware.Common",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "shoal.web.forms.drafts.rescue",
    "shoal.web.forms.once.Once",
    "shoal.web.access_control.admit",
    "shoal.web.access_control.for_the_viewer",
    "shoal.web.middleware.guard",
    "shoal.web.static.StaticFiles",
    "shoal.web.text.formatting.per_page",
]

SIGN_IN = sign_in.providers()
if SIGN_IN:
    INSTALLED_APPS += sign_in.ALLAUTH_APPS
    MIDDLEWARE.append(sign_in.ALLAUTH_MIDDLEWARE)
# allauth gets no tables, so a database and its backups are the same with and without it.
MIGRATION_MODULES = {"account": None, "socialaccount": None}
SOCIALACCOUNT_ADAPTER = "shoal.apps.sign_in.allauth_adapter.Adapter"
SOCIALACCOUNT_PROVIDERS = sign_in.for_allauth(SIGN_IN)
SOCIALACCOUNT_UID_MAX_LENGTH = 255
ACCOUNT_USER_MODEL_USERNAME_FIELD = "name"

ROOT_URLCONF = "shoal.urls"
DATA_UPLOAD_MAX_MEMORY_SIZE = limits.REQUEST_BYTES
TEST_RUNNER = "tests.support.command.PytestRunner"

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [paths.BUNDLE / "templates"],
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "shoal.web.middleware.access",
            ],
        },
    },
]

STATIC_URL = "/static/"
STATICFILES_DIRS = [paths.BUNDLE / "static"]
WHITENOISE_USE_FINDERS = True
WHITENOISE_AUTOREFRESH = True  # A file that changes under a running server would otherwise be sent with its old length.

_CONNECTIONS = env_vars.whole("SHOAL_DATABASE_CONNECTIONS", 20, least=4)
_DATABASE_URL = env_vars.address("DATABASE_URL", "postgresql", "postgres", "sqlite")
DATABASES = {"default": database_from_url(_DATABASE_URL, HOME, connections=_CONNECTIONS)}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

STORAGES = {
    "default": storage_from_url(env.str("SHOAL_STORAGE_URL", ""), HOME),
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}

# Only values that can be computed again and never go stale, so each process may have its own.
CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache", "OPTIONS": {"MAX_ENTRIES": 20_000}}}

BROKER_URL = env_vars.address("SHOAL_BROKER_URL", "redis", "rediss")

LOGIN_URL = "/login/"
LOGIN_REDIRECT_URL = "/"
CSRF_FAILURE_VIEW = "shoal.web.errors.stale_form"

AUTH_USER_MODEL = "accounts.Account"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["shoal.api.authentication.BearerToken", "shoal.api.authentication.Reader"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticatedOrReadOnly"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "EXCEPTION_HANDLER": "shoal.api.errors.handle",
    "URL_FORMAT_OVERRIDE": None,
    "DEFAULT_SCHEMA_CLASS": "shoal.api.schema.Declared",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Shoal",
    "VERSION": "1",
    "DESCRIPTION": "Anyone may read. Writing takes a token, which a person makes under [Settings](/settings/).",
    "OAS_VERSION": "3.1.0",
    "APPEND_COMPONENTS": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
    "COMPONENT_SPLIT_REQUEST": True,
    # Choices stay where they are used, since many different ones are called `state`.
    "POSTPROCESSING_HOOKS": [],
    "ENUM_GENERATE_CHOICE_DESCRIPTION": False,
}

TIME_ZONE = "UTC"
USE_I18N = False

LOGGING = logs.configuration(env.str("SHOAL_LOG_FORMAT", "") or "plain", env.str("SHOAL_LOG_LEVEL", ""))
