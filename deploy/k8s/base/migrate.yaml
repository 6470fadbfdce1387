# Migrates the record, and queues the training of models that this release must train again.
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  backoffLimit: 10  # the stores may still be starting
  ttlSecondsAfterFinished: 600  # a Job cannot be changed, so it makes way for the next release's
  template:
    metadata:
      labels: {app.kubernetes.io/component: migrate}
    spec:
      restartPolicy: OnFailure
      containers:
        - name: main
          command: [overread, upgrade, --yes]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 2Gi}
