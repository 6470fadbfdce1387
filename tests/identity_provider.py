"""Run oidc-provider-mock, and print its port. It ignores PKCE, so Authlib's check of that is put in front."""

from authlib.oauth2.rfc7636.challenge import compare_s256_code_challenge
from flask import abort, request
from oidc_provider_mock import app
from werkzeug.serving import make_server

provider = app(require_client_registration=True, require_nonce=True)
challenges = []


@provider.before_request
def require_pkce():
    if request.path == "/oauth2/authorize" and request.args["code_challenge_method"] == "S256":
        challenges.append(request.args["code_challenge"])
    if request.path == "/oauth2/token" and not compare_s256_code_challenge(
        request.form["code_verifier"], challenges[-1]
    ):
        abort(400)


server = make_server("127.0.0.1", 0, provider, threaded=True)
print(server.port, flush=True)
server.serve_forever()
