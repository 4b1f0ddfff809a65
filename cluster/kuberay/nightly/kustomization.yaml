# A standing cluster, idle but for its head, and a CronJob that submits to it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: raykt
resources: [../base, cronjob.yaml]
replacements:
  - source: {kind: RayCluster, fieldPath: spec.headGroupSpec.template.spec.containers.0.image}
    targets:
      - select: {kind: CronJob}
        fieldPaths: [spec.jobTemplate.spec.template.spec.containers.0.image]
