"""Sign-in by OpenID Connect: the code flow with PKCE, and a claim that gives the role."""
