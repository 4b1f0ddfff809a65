apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: raykt-backfill
spec:
  entrypoint: raykt pipeline --term 2024F --config jobs/backfill.yaml --require-promotion
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 600
  activeDeadlineSeconds: 86400
  backoffLimit: 1 # a second try reuses the scores and the finished trials
  # `kubectl apply -k` fills in rayClusterSpec from ../base/raycluster.yaml.
