# A run cannot change input/, destroy an old version, or touch the bucket's settings.
locals {
  writable = ["format.json", "cache/*", "doctor/*", "terms/*"]
}

data "aws_iam_policy_document" "store" {
  # With a prefix condition here, S3 would answer 403 where a file is merely missing.
  statement {
    sid       = "List"
    actions   = ["s3:ListBucket"]
    resources = [aws_s3_bucket.store.arn]
  }

  statement {
    sid       = "Read"
    actions   = ["s3:GetObject"]
    resources = [for key in concat(["input/*"], local.writable) : "${aws_s3_bucket.store.arn}/${key}"]
  }

  # PutObject also covers multipart uploads, and the If-None-Match writes that move the champion.
  statement {
    sid       = "Write"
    actions   = ["s3:PutObject", "s3:DeleteObject", "s3:AbortMultipartUpload"]
    resources = [for key in local.writable : "${aws_s3_bucket.store.arn}/${key}"]
  }

  statement {
    sid       = "UseTheKeyThroughS3"
    actions   = ["kms:Decrypt", "kms:GenerateDataKey"]
    resources = [aws_kms_key.store.arn]
    condition {
      test     = "StringEquals"
      variable = "kms:ViaService"
      values   = ["s3.${var.region}.amazonaws.com"]
    }
  }
}

resource "aws_iam_policy" "store" {
  name_prefix = "raykt-store-"
  policy      = data.aws_iam_policy_document.store.json
}

data "aws_iam_policy_document" "pods" {
  statement {
    actions = ["sts:AssumeRole", "sts:TagSession"]
    principals {
      type        = "Service"
      identifiers = ["pods.eks.amazonaws.com"]
    }
    condition {
      test     = "StringEquals"
      variable = "aws:RequestTag/eks-cluster-name"
      values   = [var.eks_cluster]
    }
  }
}

resource "aws_iam_role" "job" {
  name_prefix        = "raykt-job-"
  assume_role_policy = data.aws_iam_policy_document.pods.json
}

resource "aws_iam_role_policy_attachment" "job" {
  role       = aws_iam_role.job.name
  policy_arn = aws_iam_policy.store.arn
}

resource "aws_eks_pod_identity_association" "job" {
  cluster_name    = var.eks_cluster
  namespace       = "raykt"
  service_account = "raykt"
  role_arn        = aws_iam_role.job.arn
}
