apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: erasures
spec:
  accessModes: [ReadWriteMany]  # every gateway writes to it
  resources:
    requests: {storage: 1Gi}
