# Scales each queue's workers on its queued plus running jobs, as the record counts them. Redis knows only of the
# queued ones, and would call a worker idle in the middle of a training run.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - scaling.yaml
configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      - OVERREAD_ALWAYS_ON=["preprocess-quick","features-quick","capture"]
      - OVERREAD_WORKER_START_S=120  # a node may have to pull the image first
