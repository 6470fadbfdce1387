# With outside stores, an ingress and KEDA. Set your image and your host's name here.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: overread
resources:
  - ../base
  - ingress.yaml
  - network.yaml
components:
  - ../keda
  - ../ledger  # leave it out if no storage class offers ReadWriteMany
images:
  - {name: overread, newName: registry.example.org/overread, newTag: "1"}
replicas:
  - {name: gateway, count: 2}
  - {name: classify, count: 2}
configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      - OVERREAD_PUBLIC_URL=https://overread.example.org
      - OVERREAD_TRUSTED_PROXIES=*  # the network policy lets only the ingress and chosen namespaces call
replacements:  # the ingress takes its host from OVERREAD_PUBLIC_URL
  - source:
      kind: ConfigMap
      name: settings
      fieldPath: data.OVERREAD_PUBLIC_URL
      options: {delimiter: /, index: 2}
    targets:
      - select: {kind: Ingress}
        fieldPaths: [spec.rules.0.host, spec.tls.0.hosts.0]
