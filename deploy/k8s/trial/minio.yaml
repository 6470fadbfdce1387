apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: minio
  labels: {overread/kind: store}
spec:
  serviceName: minio
  selector:
    matchLabels: {app.kubernetes.io/component: minio}
  template:
    metadata:
      labels: {app.kubernetes.io/component: minio}
    spec:
      securityContext: {runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
      containers:
        - name: main
          image: minio
          args: [server, /data, --address, "0.0.0.0:9000"]
          env:
            - {name: HOME, value: /tmp}
            - {name: MINIO_BROWSER, value: "off"}
            - {name: MINIO_UPDATE, value: "off"}
            - {name: MINIO_ROOT_USER, value: overread}
            - name: MINIO_ROOT_PASSWORD
              valueFrom:
                secretKeyRef: {name: overread, key: MINIO_PASSWORD}
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {memory: 2Gi}
          readinessProbe:
            httpGet: {path: /minio/health/cluster, port: 9000}
            timeoutSeconds: 5
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: minio
spec:
  selector: {app.kubernetes.io/component: minio}
  ports:
    - {name: minio, port: 9000}
