# One replica of everything, with stores of its own. It needs neither KEDA nor an ingress controller.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: overread
resources:
  - ../base
  - postgres.yaml
  - redis.yaml
  - minio.yaml
  - network.yaml
images:
  - {name: overread, newName: overread, newTag: local}
  - {name: postgres, newTag: 18-alpine}
  - {name: redis, newTag: 8-alpine}
  - {name: minio, newName: pgsty/silo, newTag: RELEASE.2026-11-12T00-00-00Z}  # a maintained fork
configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      - OVERREAD_PUBLIC_URL=http://127.0.0.1:8750  # as `kubectl port-forward` gives it
patches:
  - path: each-store.yaml
    target: {labelSelector: overread/kind=store}
  - target: {kind: Deployment|StatefulSet}  # so that it fits on one small node
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: 50m}
