apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/component: gateway}
  template:
    metadata:
      labels: {app.kubernetes.io/component: gateway}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9464"}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: gateway}
      containers:
        - name: main
          command: [python, -P, -m, overread_gateway, --host, 0.0.0.0, --port, "8750", --grace, "20"]
          env:
            - {name: OVERREAD_METRICS_ADDRESS, value: "0.0.0.0:9464"}
            - {name: OVERREAD_DICOM_ADDRESS, value: "0.0.0.0:11112"}
          ports:
            - {name: http, containerPort: 8750}
            - {name: metrics, containerPort: 9464}
            - {name: dicom, containerPort: 11112}
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 4Gi}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300  # it waits for any migration
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
          # With a dead worker the gateway still reads rows, takes cases in safely and shows what is wrong.
          readinessProbe:
            httpGet: {path: "/readyz?workers=false", port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          lifecycle:
            preStop:
              sleep: {seconds: 5}  # until the ingress has stopped sending it requests
---
apiVersion: v1
kind: Service
metadata:
  name: gateway
spec:
  selector: {app.kubernetes.io/component: gateway}
  ports:
    - {name: http, port: 8750, targetPort: http}
    - {name: dicom, port: 11112, targetPort: dicom}
