apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: raykt
spec:
  rayVersion: 2.61.0
  # KubeRay makes the token, and keeps it in a Secret with the cluster's name.
  authOptions: {mode: token}
  enableInTreeAutoscaling: true
  autoscalerOptions: {version: v2, idleTimeoutSeconds: 120}
  headGroupSpec:
    serviceType: ClusterIP
    # No engine or trial runs here. The job's driver does, and its memory sets this pod's.
    rayStartParams: {num-cpus: "0"}
    template:
      metadata:
        annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
      spec:
        serviceAccountName: raykt
        securityContext: &pod
          runAsNonRoot: true
          seccompProfile: {type: RuntimeDefault}
        containers:
          - &ray
            name: ray
            image: raykt
            envFrom:
              - configMapRef: {name: raykt-settings}
              - secretRef: {name: raykt-secrets}
            securityContext:
              allowPrivilegeEscalation: false
              capabilities: {drop: [ALL]}
            resources:
              limits: {cpu: "4", memory: 32Gi}
  workerGroupSpecs:
    - groupName: cpu
      replicas: 0
      minReplicas: 0
      maxReplicas: 4
      rayStartParams: {}
      template:
        spec:
          serviceAccountName: raykt
          securityContext: *pod
          containers:
            - <<: *ray
              resources:
                limits: {cpu: "6", memory: 24Gi}
    # One pod fills a p4de.24xlarge, so that its eight engines share one download of the weights.
    - groupName: a100
      replicas: 0
      minReplicas: 0
      maxReplicas: 2
      labels: {raykt/gpu: "true"} # work that needs no GPU will not start one of these
      rayStartParams: {}
      template:
        spec:
          serviceAccountName: raykt
          securityContext: *pod
          nodeSelector: {raykt/accelerator: a100-80gb}
          tolerations:
            - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
          containers:
            - <<: *ray
              resources:
                limits: {cpu: "88", memory: 900Gi, nvidia.com/gpu: "8"}
