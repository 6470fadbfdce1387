# For the cluster's default controller. It must pass WebSockets, bodies of 1 GiB and answers that take 300 s.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: overread
  annotations:
    nginx.ingress.kubernetes.io/proxy-body-size: 1g
    nginx.ingress.kubernetes.io/proxy-read-timeout: "600"
    nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
    nginx.ingress.kubernetes.io/enable-access-log: "false"  # a query can hold a patient's id
spec:
  tls:
    - hosts: [from-the-settings]
      secretName: overread-tls
  rules:
    - host: from-the-settings
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: gateway
                port: {name: http}
