# TLS for the gateway, capture and classify, from tls/cert.pem, key.pem and ca.pem. docs/deploying.md tells more.
x-trust: &trust
  OVERREAD_TLS_CA: /etc/overread/ca.pem
  OVERREAD_TLS_NAME: ${OVERREAD_TLS_NAME:?set it in .env to the name in the certificate}

x-server: &server
  environment:
    <<: *trust
    OVERREAD_TLS_CERT: /etc/overread/cert.pem
    OVERREAD_TLS_KEY: /etc/overread/key.pem
    OVERREAD_GATEWAY_CERT: /etc/overread/cert.pem
    OVERREAD_GATEWAY_URL: https://gateway:8750
    OVERREAD_PUBLIC_URL: ${OVERREAD_PUBLIC_URL:-https://${OVERREAD_TLS_NAME}:8750}
  volumes: ["./tls:/etc/overread:ro"]

x-caller: &caller  # of classify. It gets no key
  environment: *trust
  volumes: ["./tls/ca.pem:/etc/overread/ca.pem:ro"]

services:
  gateway: *server
  classify: *server
  capture: *server
  features-quick: *caller
  features-slow: *caller
