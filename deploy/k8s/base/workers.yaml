# One Deployment for each queue. None states its replicas, which are 1 until KEDA or an operator says otherwise.
# On SIGTERM a worker finishes its job, so each grace period is longer than its longest job.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: preprocess-quick
  labels: {overread/kind: worker}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: preprocess-quick}
  template:
    metadata:
      labels: {app.kubernetes.io/component: preprocess-quick}
    spec:
      terminationGracePeriodSeconds: 1860
      containers:
        - name: main
          command: [python, -P, -m, overread_preprocess, --lane, quick]
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 4Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: features-quick
  labels: {overread/kind: worker}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: features-quick}
  template:
    metadata:
      labels: {app.kubernetes.io/component: features-quick}
    spec:
      terminationGracePeriodSeconds: 1860
      containers:
        - name: main
          command: [python, -P, -m, overread_features, --lane, quick]
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 4Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: train-quick
  labels: {overread/kind: worker}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: train-quick}
  template:
    metadata:
      labels: {app.kubernetes.io/component: train-quick}
    spec:
      terminationGracePeriodSeconds: 1860
      containers:
        - name: main
          command: [python, -P, -m, overread_train, --lane, quick]
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {memory: 4Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: preprocess-slow
  labels: {overread/kind: worker}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: preprocess-slow}
  template:
    metadata:
      labels: {app.kubernetes.io/component: preprocess-slow}
    spec:
      terminationGracePeriodSeconds: 1860
      containers:
        - name: main
          command: [python, -P, -m, overread_preprocess, --lane, slow]
          resources:
            requests: {cpu: "1", memory: 832Mi}
            limits: {memory: 4Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: features-slow
  labels: {overread/kind: worker}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: features-slow}
  template:
    metadata:
      labels: {app.kubernetes.io/component: features-slow}
    spec:
      terminationGracePeriodSeconds: 1860
      containers:
        - name: main
          command: [python, -P, -m, overread_features, --lane, slow]
          resources:
            requests: {cpu: 500m, memory: 384Mi}
            limits: {memory: 4Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: train-slow
  labels: {overread/kind: worker}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: train-slow}
  template:
    metadata:
      labels: {app.kubernetes.io/component: train-slow}
    spec:
      terminationGracePeriodSeconds: 86400
      containers:
        - name: main
          command: [python, -P, -m, overread_train, --lane, slow]
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 12Gi}
