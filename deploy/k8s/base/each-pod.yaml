# What all of Overread's pods have in common. The kind and the name here are ignored.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: each
spec:
  template:
    metadata:
      labels: {app.kubernetes.io/name: overread}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      shareProcessNamespace: true  # as process 1, a service that is still starting would miss SIGTERM
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: main
          image: overread:local
          envFrom:
            - configMapRef: {name: settings}
            - secretRef: {name: overread}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: home, mountPath: /var/lib/overread}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: home, emptyDir: {}}
