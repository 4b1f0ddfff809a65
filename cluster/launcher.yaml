# A cluster on EC2, without Kubernetes: `ray up cluster/launcher.yaml`. Replace each `your-…` first.
# Have your scheduler run this each night. It fails on a refused night, and on an export that has stopped:
#   ray job submit -- raykt pipeline --term 2024F --config jobs/nightly.yaml --require-promotion
cluster_name: raykt
auth_mode: token # `ray up` sends ~/.ray/auth_token to the nodes, and makes one if there is none
max_workers: 6
idle_timeout_minutes: 2

provider:
  type: aws
  region: us-east-1
  use_internal_ips: true
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

docker:
  image: your-registry/raykt:0.1.0
  container_name: raykt
  run_options:
    - --ulimit nofile=65536:65536
    - --env RAYKT_STORE=s3://your-bucket
    - --env RAYKT_EXTRACT__ENGINE=vllm
    - --env AWS_DEFAULT_REGION=us-east-1
    - --env HF_TOKEN_PATH=/home/raykt/.hf_token

file_mounts:
  ~/.hf_token: ~/.cache/huggingface/token # from `hf auth login`

head_node_type: head
available_node_types:
  # No engine or trial runs here. The job's driver does, and its memory sets the instance's.
  head:
    resources: {CPU: 0}
    node_config: &node
      InstanceType: r6i.xlarge
      ImageId: your-ami # Ubuntu with Docker, NVIDIA's container toolkit, and driver 580 or later
      SubnetIds: [your-private-subnet]
      SecurityGroupIds: [your-security-group] # open to itself, and to SSH from your network
      IamInstanceProfile: {Name: your-head-profile}
      MetadataOptions: {HttpTokens: required}
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200, VolumeType: gp3, Encrypted: true}
  cpu:
    min_workers: 0
    max_workers: 4
    resources: {CPU: 8}
    node_config:
      <<: *node
      InstanceType: m6i.2xlarge
      IamInstanceProfile: {Name: your-worker-profile}
  a100:
    min_workers: 0
    max_workers: 2
    resources: {CPU: 96, GPU: 8}
    labels: {raykt/gpu: "true"} # work that needs no GPU will not start one of these
    docker:
      worker_run_options: [--gpus all]
    node_config:
      <<: *node
      InstanceType: p4de.24xlarge
      IamInstanceProfile: {Name: your-worker-profile}

# The image holds everything. Left out, these would install another Ray.
setup_commands: []
head_setup_commands: []
worker_setup_commands: []

# The dashboard listens on the head's loopback alone. `ray dashboard` opens a tunnel to it.
head_start_ray_commands:
  - ray stop
  - ray start --head --port=6379 --dashboard-host=127.0.0.1 --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379
