# One run, on a cluster of its own that goes when the run ends.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: raykt
resources: [../base, rayjob.yaml]
replacements:
  - source: {kind: RayCluster, fieldPath: spec}
    targets:
      - select: {kind: RayJob}
        fieldPaths: [spec.rayClusterSpec]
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
