# What all workers have in common. A worker has no port, so it touches a file each time that Redis hears from it.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: each
spec:
  template:
    metadata:
      labels: {overread/kind: worker}
    spec:
      containers:
        - name: main
          env:
            - {name: OVERREAD_HEARTBEAT_FILE, value: /tmp/heartbeat}
            - name: OVERREAD_WORKER_MEMORY_MB  # so that a greedy job fails with its reason, before the pod is killed
              valueFrom:
                resourceFieldRef: {resource: limits.memory, divisor: 1Mi}
          readinessProbe:
            exec:
              command: [sh, -c, 'test -n "$(find /tmp/heartbeat -newermt "20 seconds ago")"']
            periodSeconds: 10
            timeoutSeconds: 5
          livenessProbe:
            exec:  # a silent worker that is not waiting for Redis ends by itself, so this is the last resort
              command: [sh, -c, 'test -n "$(find /tmp/heartbeat -newermt "30 minutes ago")"']
            initialDelaySeconds: 120
            periodSeconds: 60
            timeoutSeconds: 5
