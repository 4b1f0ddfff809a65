apiVersion: batch/v1
kind: CronJob
metadata:
  name: raykt-nightly
spec:
  schedule: "0 2 * * *"
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 7200
  jobTemplate:
    spec:
      # A second try reuses the scores and the finished trials. A refused or stale export fails it too.
      backoffLimit: 1
      template:
        metadata:
          annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: submit
              image: raykt
              command: [bash, -c]
              # The time limit is on the job itself. Ending this pod would leave the job, and its GPUs, running.
              args:
                - ray job submit -- timeout 10h raykt pipeline --term 2024F --config jobs/nightly.yaml --require-promotion
              env:
                - {name: RAY_API_SERVER_ADDRESS, value: "http://raykt-head-svc:8265"}
                - {name: RAY_AUTH_MODE, value: token}
                - name: RAY_AUTH_TOKEN
                  valueFrom:
                    secretKeyRef: {name: raykt, key: auth_token}
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
              resources:
                limits: {cpu: 500m, memory: 1Gi}
