# Overread's own services. An overlay gives them their stores. They need the Secret `overread`: see docs/deploying.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: overread
resources:
  - namespace.yaml
  - gateway.yaml
  - classify.yaml
  - capture.yaml
  - workers.yaml
  - migrate.yaml
  - budgets.yaml
  - network.yaml
configMapGenerator:
  - name: settings
    envs: [settings.env]
patches:
  - path: each-pod.yaml
    target: {kind: Deployment|StatefulSet|Job}
  - path: each-worker.yaml
    target: {kind: Deployment, labelSelector: overread/kind=worker}
