locals {
  label = { key = "raykt/accelerator", value = "a100-80gb" }
  taint = { key = "nvidia.com/gpu", value = "true" }

  node_labels = {
    (local.label.key)        = local.label.value
    "nvidia.com/gpu.present" = "true"
    # By this label the Cluster Autoscaler knows to wait for a new node's GPUs, and not to start another.
    "k8s.amazonaws.com/accelerator" = "nvidia-tesla-a100"
  }
}

data "aws_iam_policy_document" "nodes" {
  statement {
    actions = ["sts:AssumeRole"]
    principals {
      type        = "Service"
      identifiers = ["ec2.amazonaws.com"]
    }
  }
}

# The nodes have no access to the store. Only raykt's pods do.
resource "aws_iam_role" "nodes" {
  name_prefix        = "raykt-a100-"
  assume_role_policy = data.aws_iam_policy_document.nodes.json
}

resource "aws_iam_role_policy_attachment" "nodes" {
  for_each   = toset(["AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy", "AmazonEC2ContainerRegistryPullOnly"])
  role       = aws_iam_role.nodes.name
  policy_arn = "arn:aws:iam::aws:policy/${each.key}"
}

resource "aws_launch_template" "a100" {
  name_prefix = "raykt-a100-"

  # Room for the image and the model's weights.
  block_device_mappings {
    device_name = "/dev/xvda"
    ebs {
      volume_size = 200
      volume_type = "gp3"
      throughput  = 750
      encrypted   = true
    }
  }

  # One hop keeps pods from borrowing the node's role.
  metadata_options {
    http_tokens                 = "required"
    http_put_response_hop_limit = 1
  }
}

resource "aws_eks_node_group" "a100" {
  cluster_name    = var.eks_cluster
  node_group_name = "raykt-a100"
  node_role_arn   = aws_iam_role.nodes.arn
  subnet_ids      = var.gpu_subnet_ids
  ami_type        = "AL2023_x86_64_NVIDIA"
  instance_types  = ["p4de.24xlarge"] # p4d has the 40 GB card
  labels          = local.node_labels
  depends_on      = [aws_iam_role_policy_attachment.nodes]

  launch_template {
    id      = aws_launch_template.a100.id
    version = aws_launch_template.a100.latest_version
  }

  scaling_config {
    min_size     = 0
    desired_size = 0
    max_size     = var.max_gpu_nodes
  }

  taint {
    key    = local.taint.key
    value  = local.taint.value
    effect = "NO_SCHEDULE"
  }

  lifecycle {
    ignore_changes = [scaling_config[0].desired_size] # the Cluster Autoscaler sets it
  }
}

# With no node running, the Cluster Autoscaler learns from these tags what a new one would offer.
resource "aws_autoscaling_group_tag" "a100" {
  for_each = merge({ for key, value in local.node_labels : "label/${key}" => value }, {
    "taint/${local.taint.key}" = "${local.taint.value}:NoSchedule"
    "resources/nvidia.com/gpu" = "8"
  })
  autoscaling_group_name = aws_eks_node_group.a100.resources[0].autoscaling_groups[0].name

  tag {
    key                 = "k8s.io/cluster-autoscaler/node-template/${each.key}"
    value               = each.value
    propagate_at_launch = false
  }
}
