# A second copy of the ledger of erasures, which outlasts a restore of both the database and the bucket.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - claim.yaml
patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        name: gateway
      spec:
        template:
          spec:
            containers:
              - name: main
                env:
                  - {name: OVERREAD_ERASURES_DIR, value: /var/lib/erasures}
                volumeMounts:
                  - {name: erasures, mountPath: /var/lib/erasures}
            volumes:
              - name: erasures
                persistentVolumeClaim: {claimName: erasures}
