# RayCronJob is alpha: turn on the operator's RayCronJob feature gate.
apiVersion: ray.io/v1
kind: RayCronJob
metadata:
  name: raykt-nightly
spec:
  schedule: "0 2 * * *"
  jobTemplate:
    entrypoint: raykt pipeline --term 2024F --config jobs/nightly.yaml --require-promotion
    shutdownAfterJobFinishes: true
    ttlSecondsAfterFinished: 600
    activeDeadlineSeconds: 36000 # nothing else keeps one night's run from overlapping the next
    backoffLimit: 1 # a refused or stale export fails the second try too
    # `kubectl apply -k` fills in rayClusterSpec from ../base/raycluster.yaml.
