apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: postgres
  labels: {overread/kind: store}
spec:
  serviceName: postgres
  selector:
    matchLabels: {app.kubernetes.io/component: postgres}
  template:
    metadata:
      labels: {app.kubernetes.io/component: postgres}
    spec:
      securityContext: {runAsUser: 70, runAsGroup: 70, fsGroup: 70, fsGroupChangePolicy: OnRootMismatch}
      containers:
        - name: main
          image: postgres
          args: [postgres, -c, max_connections=300]
          env:
            - {name: POSTGRES_USER, value: overread}
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: overread, key: POSTGRES_PASSWORD}
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {memory: 2Gi}
          readinessProbe:
            exec:
              command: [pg_isready, --quiet, --host, localhost, --username, overread]
            timeoutSeconds: 5
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql}
            - {name: sockets, mountPath: /var/run/postgresql}
      volumes:
        - {name: sockets, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: postgres
spec:
  selector: {app.kubernetes.io/component: postgres}
  ports:
    - {name: postgres, port: 5432}
