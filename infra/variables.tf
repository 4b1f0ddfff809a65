variable "region" {
  description = "The region of the bucket and the EKS cluster."
  type        = string
}

variable "bucket" {
  description = "The name of the new bucket, which is raykt's store."
  type        = string
}

variable "eks_cluster" {
  description = "The name of an existing EKS cluster that has the Pod Identity Agent add-on."
  type        = string
}

variable "gpu_subnet_ids" {
  description = "Private subnets of that cluster, in zones that offer p4de.24xlarge."
  type        = list(string)
}

variable "max_gpu_nodes" {
  description = "The most nodes of eight A100-80GB cards. Keep it equal to the a100 group's maxReplicas."
  type        = number
  default     = 2
}

variable "old_version_days" {
  description = "How long a deleted or replaced file can be restored, and so how long erasing a student takes."
  type        = number
  default     = 7

  validation {
    condition     = var.old_version_days >= 1
    error_message = "S3 keeps an old version for at least one day."
  }
}
