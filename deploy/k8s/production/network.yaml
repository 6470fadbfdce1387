# To PostgreSQL, Redis and S3. Narrow `to` down to your stores' addresses.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: stores
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: overread}
  policyTypes: [Egress]
  egress:
    - to:
        - namespaceSelector: {}
        - ipBlock: {cidr: 0.0.0.0/0, except: [169.254.0.0/16]}
      ports: [{port: 5432}, {port: 6379}, {port: 9000}, {port: 443}]
