terraform {
  required_version = ">= 1.8"
  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.46"
    }
  }
}

provider "aws" {
  region = var.region
  default_tags {
    tags = { project = "raykt" }
  }
}

output "store" {
  description = "The value of RAYKT_STORE."
  value       = "s3://${aws_s3_bucket.store.bucket}"
}

output "store_policy_arn" {
  description = "All that a run needs. Attach it to the instance profiles of a cluster without Kubernetes."
  value       = aws_iam_policy.store.arn
}

output "key_arn" {
  description = "Whatever exports the inputs needs kms:GenerateDataKey and kms:Decrypt on this key."
  value       = aws_kms_key.store.arn
}
