# Kept photos wait in its outbox until the gateway has them, so it has a disk of its own.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: capture
spec:
  serviceName: capture
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/component: capture}
  template:
    metadata:
      labels: {app.kubernetes.io/component: capture}
    spec:
      containers:
        - name: main
          command: [python, -P, -m, overread_capture]
          env:
            - {name: OVERREAD_CAPTURE_ADDRESS, value: "0.0.0.0:8752"}
            - {name: OVERREAD_HOME, value: /var/lib/capture}
          ports:
            - {name: grpc, containerPort: 8752}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 2Gi}
          startupProbe:
            grpc: {port: 8752}
            periodSeconds: 2
            failureThreshold: 300
          readinessProbe:
            grpc: {port: 8752}
            periodSeconds: 10
            timeoutSeconds: 5
          livenessProbe:
            tcpSocket: {port: grpc}  # while all of its streams are taken it refuses calls, and is well
            periodSeconds: 20
          volumeMounts:
            - {name: outbox, mountPath: /var/lib/capture}
  volumeClaimTemplates:
    - metadata: {name: outbox}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: capture
spec:
  selector: {app.kubernetes.io/component: capture}
  ports:
    - {name: grpc, port: 8752, targetPort: grpc}
