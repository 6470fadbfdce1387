apiVersion: apps/v1
kind: Deployment
metadata:
  name: classify
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/component: classify}
  template:
    metadata:
      labels: {app.kubernetes.io/component: classify}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: classify}
      containers:
        - name: main
          command: [python, -P, -m, overread_classify]
          env:
            - {name: OVERREAD_CLASSIFY_ADDRESS, value: "0.0.0.0:8751"}
          ports:
            - {name: grpc, containerPort: 8751}
          resources:
            requests: {cpu: 250m, memory: 192Mi}
            limits: {memory: 2Gi}
          startupProbe:
            grpc: {port: 8751}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            grpc: {port: 8751}
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            grpc: {port: 8751}
            periodSeconds: 10
            timeoutSeconds: 5
          lifecycle:
            preStop:
              sleep: {seconds: 5}  # until the name no longer gives its address
---
# With no address of its own, the name gives each replica's, and callers take them in turn. Behind one address,
# a caller's single connection would keep one replica busy and the others idle.
apiVersion: v1
kind: Service
metadata:
  name: classify
spec:
  clusterIP: None
  selector: {app.kubernetes.io/component: classify}
  ports:
    - {name: grpc, port: 8751, targetPort: grpc}
