# Nothing may pass but what is listed here. Other namespaces are let in by their labels:
#   overread/calls=true      the ingress controller's, and that of any program that calls the gateway or capture
#   overread/monitors=true   that of Prometheus and the OpenTelemetry collector
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: closed
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: services
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: overread}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - to: [{podSelector: {}}]  # each pod here says whom it lets in
    - to: [{namespaceSelector: {matchLabels: {overread/monitors: "true"}}}]
      ports: [{port: 4318}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gateway
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: gateway}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - namespaceSelector: {matchLabels: {overread/calls: "true"}}
        - podSelector: {matchLabels: {app.kubernetes.io/name: overread}}  # capture, and `overread status` in any pod
      ports: [{port: 8750}, {port: 11112}]
    - from: [{namespaceSelector: {matchLabels: {overread/monitors: "true"}}}]
      ports: [{port: 9464}]
  egress:  # to the destinations and the sign-in provider that an admin sets, but never to a node's metadata
    - to:
        - namespaceSelector: {}
        - ipBlock: {cidr: 0.0.0.0/0, except: [169.254.0.0/16]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: classify
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: classify}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions:
              - {key: app.kubernetes.io/component, operator: In, values: [gateway, features-quick, features-slow]}
      ports: [{port: 8751}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: capture
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: capture}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector: {matchLabels: {overread/calls: "true"}}
        - podSelector: {matchLabels: {app.kubernetes.io/name: overread}}
      ports: [{port: 8752}]
