# A new cluster each night, with no standing head.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: raykt
resources: [../base, raycronjob.yaml]
replacements:
  - source: {kind: RayCluster, fieldPath: spec}
    targets:
      - select: {kind: RayCronJob}
        fieldPaths: [spec.jobTemplate.rayClusterSpec]
        options: {create: true}
# The RayCluster only lends its spec, and is not applied.
patches:
  - patch: |
      apiVersion: ray.io/v1
      kind: RayCluster
      metadata:
        name: raykt
        annotations: {config.kubernetes.io/local-config: "true"}
    target: {kind: RayCluster}
