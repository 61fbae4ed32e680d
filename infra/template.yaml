AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Offerline takes in suppliers' prices from files and APIs, records what changed and links offers to products.

# The table, buckets and queues are named after the stack. shared/aws/src/stack.rs finds them by those names.

Parameters:
  Architecture:
    Description: The processor that the functions were built for.
    Type: String
    AllowedValues: [x86_64, arm64]
    Default: x86_64
  InboxSweepCron:
    Description: When to look for files that events missed, as minute, hour, day, month, weekday and year.
    Type: String
    AllowedPattern: ^\S+( \S+){5}$
    Default: 0/15 * * * ? *
  InboxSweepTimeZone:
    Description: The IANA time zone of InboxSweepCron.
    Type: String
    Default: UTC
  WorkerMemoryMb:
    Description: Memory of the parse, observe and match functions. New accounts may not go above 3008.
    Type: Number
    MinValue: 1024
    MaxValue: 10240
    Default: 3008
  IntakeTenant:
    Description: The tenant of every command on the intake queue.
    Type: String
    AllowedPattern: ^[^\s/#@]{1,80}$
    Default: default
  AllowedHosts:
    Description: Hosts that fetches may reach although their address is private, separated by commas.
    Type: String
    Default: ""
  FixedOutboundAddress:
    Description: Whether fetches leave from one address, which some suppliers require. It adds a NAT gateway, which is billed by the hour.
    Type: String
    AllowedValues: ["false", "true"]
    Default: "false"
  LogRetentionDays:
    Description: How long the functions' logs are kept.
    Type: Number
    AllowedValues: [1, 3, 7, 14, 30, 60, 90, 180, 365, 731, 1827, 3653]
    Default: 30

Conditions:
  HasFixedAddress: !Equals [!Ref FixedOutboundAddress, "true"]

Globals:
  Function:
    Runtime: provided.al2023
    Handler: bootstrap
    Architectures: [!Ref Architecture]
    # A job's lease is 16 minutes, so a function has always ended before another takes its job.
    Timeout: 900
    MemorySize: !Ref WorkerMemoryMb
    Environment:
      Variables:
        OFFERLINE_INBOX_QUEUE_URL: !Ref InboxQueue

Resources:
  # Storage. It outlives the stack, unless the stack's very first deployment fails.

  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      TableName: !Sub ${AWS::StackName}-table
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
        - { AttributeName: ipk, AttributeType: S }
        - { AttributeName: isk, AttributeType: S }
      KeySchema:
        - { AttributeName: pk, KeyType: HASH }
        - { AttributeName: sk, KeyType: RANGE }
      GlobalSecondaryIndexes:
        - IndexName: sparse
          KeySchema:
            - { AttributeName: ipk, KeyType: HASH }
            - { AttributeName: isk, KeyType: RANGE }
          Projection: { ProjectionType: KEYS_ONLY }
      SSESpecification: { SSEEnabled: true }
      PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true }

  DataBucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketName: !Sub ${AWS::StackName}-data-${AWS::AccountId}-${AWS::Region}
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: { SSEAlgorithm: AES256 }
      PublicAccessBlockConfiguration:
        { BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true }
      # The table can be restored to any moment of the last 35 days, so the blobs that it named stay as long.
      VersioningConfiguration: { Status: Enabled }
      LifecycleConfiguration:
        Rules:
          - Status: Enabled
            AbortIncompleteMultipartUpload: { DaysAfterInitiation: 2 }
            NoncurrentVersionExpiration: { NoncurrentDays: 35 }
            ExpiredObjectDeleteMarker: true

  DataBucketPolicy:
    Type: AWS::S3::BucketPolicy
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref DataBucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt DataBucket.Arn, !Sub "${DataBucket.Arn}/*"]
            Condition: { Bool: { aws:SecureTransport: "false" } }

  DropBucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BucketName: !Sub ${AWS::StackName}-drop-${AWS::AccountId}-${AWS::Region}
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: { SSEAlgorithm: AES256 }
      PublicAccessBlockConfiguration:
        { BlockPublicAcls: true, BlockPublicPolicy: true, IgnorePublicAcls: true, RestrictPublicBuckets: true }
      LifecycleConfiguration:
        Rules:
          - Status: Enabled
            AbortIncompleteMultipartUpload: { DaysAfterInitiation: 2 }

  DropBucketPolicy:
    Type: AWS::S3::BucketPolicy
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref DropBucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt DropBucket.Arn, !Sub "${DropBucket.Arn}/*"]
            Condition: { Bool: { aws:SecureTransport: "false" } }

  # Queues. Visibility is six times the function's timeout, as Lambda advises.

  IntakeQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-intake
      # The limit on a command, so that its sender hears of one that is too large.
      MaximumMessageSize: 131072
      SqsManagedSseEnabled: true
      VisibilityTimeout: 360
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5 }

  FetchQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-fetch
      SqsManagedSseEnabled: true
      VisibilityTimeout: 5400
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5 }

  InboxQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-inbox
      SqsManagedSseEnabled: true
      VisibilityTimeout: 5400
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5 }

  ParseQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-parse
      SqsManagedSseEnabled: true
      VisibilityTimeout: 5400
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5 }

  ObserveQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-observe
      SqsManagedSseEnabled: true
      VisibilityTimeout: 5400
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5 }

  MatchQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-match
      SqsManagedSseEnabled: true
      VisibilityTimeout: 5400
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn, maxReceiveCount: 5 }

  DeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: !Sub ${AWS::StackName}-dead-letter
      # A moved message keeps its age, so this queue must keep it longer than the others do.
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: true
      VisibilityTimeout: 360

  # Functions. `make functions` builds their zip files. The limits on concurrency keep a burst of files from taking
  # all of the account's.

  SchedulerFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-scheduler
      CodeUri: ../target/lambda/scheduler/bootstrap.zip
      Role: !GetAtt SchedulerRole.Arn
      LoggingConfig: { LogFormat: JSON, LogGroup: !Ref SchedulerLogs }
      MemorySize: 256
      Timeout: 60
      # The next minute's sweep does whatever this one could not.
      EventInvokeConfig: { MaximumRetryAttempts: 0, MaximumEventAgeInSeconds: 60 }
      Events:
        Sweep:
          Type: ScheduleV2
          Properties:
            Name: !Sub ${AWS::StackName}-job-sweep
            ScheduleExpression: rate(1 minute)
            Input: '{"sweep": "jobs"}'

  IntakeFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-intake
      CodeUri: ../target/lambda/intake/bootstrap.zip
      Role: !GetAtt IntakeRole.Arn
      LoggingConfig: { LogFormat: JSON, LogGroup: !Ref IntakeLogs }
      MemorySize: 256
      Timeout: 60
      Environment: { Variables: { OFFERLINE_TENANT: !Ref IntakeTenant } }
      Events:
        Messages:
          Type: SQS
          Properties:
            Queue: !GetAtt IntakeQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: 25 }

  # It mostly waits for suppliers, so it gets little memory. Pages pass through its disk.
  FetchFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-fetch
      CodeUri: ../target/lambda/fetch/bootstrap.zip
      Role: !GetAtt FetchRole.Arn
      LoggingConfig: { LogFormat: JSON, LogGroup: !Ref FetchLogs }
      MemorySize: 512
      # It queues itself for each wait. The job engine ends a chain after 200 messages.
      RecursiveLoop: Allow
      EphemeralStorage: { Size: 10240 }
      Environment: { Variables: { OFFERLINE_ALLOWED_HOSTS: !Ref AllowedHosts } }
      VpcConfig: !If
        - HasFixedAddress
        - { SubnetIds: [!Ref PrivateSubnet], SecurityGroupIds: [!Ref FetchSecurityGroup] }
        - !Ref AWS::NoValue
      Events:
        Messages:
          Type: SQS
          Properties:
            Queue: !GetAtt FetchQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: 100 }

  InboxFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-inbox
      CodeUri: ../target/lambda/inbox/bootstrap.zip
      Role: !GetAtt InboxRole.Arn
      LoggingConfig: { LogFormat: JSON, LogGroup: !Ref InboxLogs }
      MemorySize: 1024
      Events:
        # S3 cannot filter on `<tenant>/inbox/`, so the function sees every new object and refuses the others.
        Uploads:
          Type: S3
          Properties: { Bucket: !Ref DropBucket, Events: "s3:ObjectCreated:*" }
        Sweep:
          Type: ScheduleV2
          Properties:
            Name: !Sub ${AWS::StackName}-inbox-sweep
            ScheduleExpression: !Sub cron(${InboxSweepCron})
            ScheduleExpressionTimezone: !Ref InboxSweepTimeZone
            Input: '{"sweep": "inboxes"}'
        Messages:
          Type: SQS
          Properties:
            Queue: !GetAtt InboxQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: 25 }

  ParseFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-parse
      CodeUri: ../target/lambda/parse/bootstrap.zip
      Role: !GetAtt ParseRole.Arn
      LoggingConfig: { LogFormat: JSON, LogGroup: !Ref ParseLogs }
      EphemeralStorage: { Size: 10240 }
      Events:
        Messages:
          Type: SQS
          Properties:
            Queue: !GetAtt ParseQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: 25 }

  ObserveFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-observe
      CodeUri: ../target/lambda/observe/bootstrap.zip
      Role: !GetAtt ObserveRole.Arn
      LoggingConfig: { LogFormat: JSON, LogGroup: !Ref ObserveLogs }
      EphemeralStorage: { Size: 10240 }
      Events:
        Messages:
          Type: SQS
          Properties:
            Queue: !GetAtt ObserveQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: 25 }

  MatchFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-match
      CodeUri: ../target/lambda/match/bootstrap.zip
      Role: !GetAtt MatchRole.Arn
      LoggingConfig: { LogFormat: JSON, LogGroup: !Ref MatchLogs }
      EphemeralStorage: { Size: 10240 }
      Events:
        Messages:
          Type: SQS
          Properties:
            Queue: !GetAtt MatchQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: 25 }

  DeadLetterFunction:
    Type: AWS::Serverless::Function
    Properties:
      FunctionName: !Sub ${AWS::StackName}-dead-letter
      CodeUri: ../target/lambda/dead-letter/bootstrap.zip
      Role: !GetAtt DeadLetterRole.Arn
      LoggingConfig: { LogFormat: JSON, LogGroup: !Ref DeadLetterLogs }
      MemorySize: 256
      Timeout: 60
      Environment: { Variables: { OFFERLINE_TENANT: !Ref IntakeTenant } }
      Events:
        Messages:
          Type: SQS
          Properties:
            Queue: !GetAtt DeadLetterQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: 25 }

  SchedulerLogs:
    Type: AWS::Logs::LogGroup
    Properties: { LogGroupName: !Sub "/aws/lambda/${AWS::StackName}-scheduler", RetentionInDays: !Ref LogRetentionDays }

  IntakeLogs:
    Type: AWS::Logs::LogGroup
    Properties: { LogGroupName: !Sub "/aws/lambda/${AWS::StackName}-intake", RetentionInDays: !Ref LogRetentionDays }

  FetchLogs:
    Type: AWS::Logs::LogGroup
    Properties: { LogGroupName: !Sub "/aws/lambda/${AWS::StackName}-fetch", RetentionInDays: !Ref LogRetentionDays }

  InboxLogs:
    Type: AWS::Logs::LogGroup
    Properties: { LogGroupName: !Sub "/aws/lambda/${AWS::StackName}-inbox", RetentionInDays: !Ref LogRetentionDays }

  ParseLogs:
    Type: AWS::Logs::LogGroup
    Properties: { LogGroupName: !Sub "/aws/lambda/${AWS::StackName}-parse", RetentionInDays: !Ref LogRetentionDays }

  ObserveLogs:
    Type: AWS::Logs::LogGroup
    Properties: { LogGroupName: !Sub "/aws/lambda/${AWS::StackName}-observe", RetentionInDays: !Ref LogRetentionDays }

  MatchLogs:
    Type: AWS::Logs::LogGroup
    Properties: { LogGroupName: !Sub "/aws/lambda/${AWS::StackName}-match", RetentionInDays: !Ref LogRetentionDays }

  DeadLetterLogs:
    Type: AWS::Logs::LogGroup
    Properties: { LogGroupName: !Sub "/aws/lambda/${AWS::StackName}-dead-letter", RetentionInDays: !Ref LogRetentionDays }

  # The fixed outbound address: the fetch function in a private subnet behind a NAT gateway. S3 and DynamoDB are reached
  # through gateway endpoints, which are free.

  Network:
    Type: AWS::EC2::VPC
    Condition: HasFixedAddress
    Properties: { CidrBlock: 10.77.0.0/22, EnableDnsSupport: true, EnableDnsHostnames: true }

  InternetGateway:
    Type: AWS::EC2::InternetGateway
    Condition: HasFixedAddress

  InternetGatewayAttachment:
    Type: AWS::EC2::VPCGatewayAttachment
    Condition: HasFixedAddress
    Properties: { VpcId: !Ref Network, InternetGatewayId: !Ref InternetGateway }

  PublicSubnet:
    Type: AWS::EC2::Subnet
    Condition: HasFixedAddress
    Properties: { VpcId: !Ref Network, CidrBlock: 10.77.0.0/24, AvailabilityZone: !Select [0, !GetAZs ""] }

  PrivateSubnet:
    Type: AWS::EC2::Subnet
    Condition: HasFixedAddress
    Properties: { VpcId: !Ref Network, CidrBlock: 10.77.1.0/24, AvailabilityZone: !Select [0, !GetAZs ""] }

  # Suppliers register it, so it must not be lost with the stack.
  OutboundAddress:
    Type: AWS::EC2::EIP
    Condition: HasFixedAddress
    DependsOn: InternetGatewayAttachment
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties: { Domain: vpc }

  NatGateway:
    Type: AWS::EC2::NatGateway
    Condition: HasFixedAddress
    Properties: { SubnetId: !Ref PublicSubnet, AllocationId: !GetAtt OutboundAddress.AllocationId }

  PublicRoutes:
    Type: AWS::EC2::RouteTable
    Condition: HasFixedAddress
    Properties: { VpcId: !Ref Network }

  PrivateRoutes:
    Type: AWS::EC2::RouteTable
    Condition: HasFixedAddress
    Properties: { VpcId: !Ref Network }

  PublicRoute:
    Type: AWS::EC2::Route
    Condition: HasFixedAddress
    DependsOn: InternetGatewayAttachment
    Properties: { RouteTableId: !Ref PublicRoutes, DestinationCidrBlock: 0.0.0.0/0, GatewayId: !Ref InternetGateway }

  PrivateRoute:
    Type: AWS::EC2::Route
    Condition: HasFixedAddress
    Properties: { RouteTableId: !Ref PrivateRoutes, DestinationCidrBlock: 0.0.0.0/0, NatGatewayId: !Ref NatGateway }

  PublicSubnetRoutes:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: HasFixedAddress
    Properties: { SubnetId: !Ref PublicSubnet, RouteTableId: !Ref PublicRoutes }

  PrivateSubnetRoutes:
    Type: AWS::EC2::SubnetRouteTableAssociation
    Condition: HasFixedAddress
    Properties: { SubnetId: !Ref PrivateSubnet, RouteTableId: !Ref PrivateRoutes }

  S3Endpoint:
    Type: AWS::EC2::VPCEndpoint
    Condition: HasFixedAddress
    Properties:
      { VpcId: !Ref Network, ServiceName: !Sub "com.amazonaws.${AWS::Region}.s3", RouteTableIds: [!Ref PrivateRoutes] }

  TableEndpoint:
    Type: AWS::EC2::VPCEndpoint
    Condition: HasFixedAddress
    Properties:
      VpcId: !Ref Network
      ServiceName: !Sub com.amazonaws.${AWS::Region}.dynamodb
      RouteTableIds: [!Ref PrivateRoutes]

  FetchSecurityGroup:
    Type: AWS::EC2::SecurityGroup
    Condition: HasFixedAddress
    Properties: { VpcId: !Ref Network, GroupDescription: Lets the fetch function out and nothing in }

  # Permissions. The roles are spelled out because SAM's own may read every queue in the account.
  # Whoever reads a bucket may list it too: otherwise S3 answers 403, not 404, for a key that does not exist.

  TablePolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:PutItem, dynamodb:DeleteItem]
            Resource: [!GetAtt Table.Arn, !Sub "${Table.Arn}/index/sparse"]

  SchedulerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns: [!Ref TablePolicy]
      Policies:
        - PolicyName: scheduler
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt SchedulerLogs.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  - !GetAtt FetchQueue.Arn
                  - !GetAtt InboxQueue.Arn
                  - !GetAtt ParseQueue.Arn
                  - !GetAtt ObserveQueue.Arn
                  - !GetAtt MatchQueue.Arn

  IntakeRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns: [!Ref TablePolicy]
      Policies:
        - PolicyName: intake
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - { Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt IntakeLogs.Arn }
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !GetAtt IntakeQueue.Arn
              - { Effect: Allow, Action: sqs:SendMessage, Resource: !GetAtt FetchQueue.Arn }

  FetchRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns:
        - !Ref TablePolicy
        - !If
          - HasFixedAddress
          - !Sub arn:${AWS::Partition}:iam::aws:policy/service-role/AWSLambdaVPCAccessExecutionRole
          - !Ref AWS::NoValue
      Policies:
        - PolicyName: fetch
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - { Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt FetchLogs.Arn }
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !GetAtt FetchQueue.Arn
              - { Effect: Allow, Action: sqs:SendMessage, Resource: [!GetAtt FetchQueue.Arn, !GetAtt ParseQueue.Arn] }
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource: !Sub arn:${AWS::Partition}:secretsmanager:${AWS::Region}:${AWS::AccountId}:secret:${AWS::StackName}/*
              - { Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt DataBucket.Arn }
              - Effect: Allow
                Action: s3:GetObject
                Resource:
                  - !Sub "${DataBucket.Arn}/*/raw/*"
                  - !Sub "${DataBucket.Arn}/*/runs/*"
                  - !Sub "${DataBucket.Arn}/*/offers/*"
              - Effect: Allow
                Action: [s3:PutObject, s3:AbortMultipartUpload]
                Resource: !Sub "${DataBucket.Arn}/*/raw/*"

  InboxRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns: [!Ref TablePolicy]
      Policies:
        - PolicyName: inbox
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - { Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt InboxLogs.Arn }
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !GetAtt InboxQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt InboxQueue.Arn, !GetAtt ParseQueue.Arn, !GetAtt ObserveQueue.Arn]
              - Effect: Allow
                Action: [s3:PutObject, s3:AbortMultipartUpload]
                Resource: !Sub "${DataBucket.Arn}/*/raw/*"
              # By name, since the bucket's notification already depends on this role's function.
              - Effect: Allow
                Action: [s3:ListBucket, s3:GetObject, s3:PutObject, s3:AbortMultipartUpload, s3:DeleteObject]
                Resource:
                  - !Sub "arn:${AWS::Partition}:s3:::${AWS::StackName}-drop-${AWS::AccountId}-${AWS::Region}"
                  - !Sub "arn:${AWS::Partition}:s3:::${AWS::StackName}-drop-${AWS::AccountId}-${AWS::Region}/*"

  ParseRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns: [!Ref TablePolicy]
      Policies:
        - PolicyName: parse
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - { Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt ParseLogs.Arn }
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !GetAtt ParseQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: [!GetAtt InboxQueue.Arn, !GetAtt ParseQueue.Arn, !GetAtt ObserveQueue.Arn]
              - { Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt DataBucket.Arn }
              - Effect: Allow
                Action: s3:GetObject
                Resource:
                  - !Sub "${DataBucket.Arn}/*/raw/*"
                  - !Sub "${DataBucket.Arn}/*/runs/*"
                  - !Sub "${DataBucket.Arn}/*/offers/*"
              - Effect: Allow
                Action: [s3:PutObject, s3:AbortMultipartUpload]
                Resource: !Sub "${DataBucket.Arn}/*/runs/*"

  ObserveRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns: [!Ref TablePolicy]
      Policies:
        - PolicyName: observe
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - { Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt ObserveLogs.Arn }
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !GetAtt ObserveQueue.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  - !GetAtt InboxQueue.Arn
                  - !GetAtt ParseQueue.Arn
                  - !GetAtt ObserveQueue.Arn
                  - !GetAtt MatchQueue.Arn
              - { Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt DataBucket.Arn }
              - Effect: Allow
                Action: s3:GetObject
                Resource:
                  - !Sub "${DataBucket.Arn}/*/runs/*"
                  - !Sub "${DataBucket.Arn}/*/offers/*"
                  - !Sub "${DataBucket.Arn}/*/history/*"
              - Effect: Allow
                Action: [s3:PutObject, s3:AbortMultipartUpload]
                Resource: [!Sub "${DataBucket.Arn}/*/offers/*", !Sub "${DataBucket.Arn}/*/history/*"]
              - Effect: Allow
                Action: s3:DeleteObject
                Resource:
                  - !Sub "${DataBucket.Arn}/*/runs/*"
                  - !Sub "${DataBucket.Arn}/*/offers/*"
                  - !Sub "${DataBucket.Arn}/*/products/*"

  MatchRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns: [!Ref TablePolicy]
      Policies:
        - PolicyName: match
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - { Effect: Allow, Action: [logs:CreateLogStream, logs:PutLogEvents], Resource: !GetAtt MatchLogs.Arn }
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !GetAtt MatchQueue.Arn
              - { Effect: Allow, Action: sqs:SendMessage, Resource: [!GetAtt MatchQueue.Arn, !GetAtt ObserveQueue.Arn] }
              - { Effect: Allow, Action: s3:ListBucket, Resource: !GetAtt DataBucket.Arn }
              - Effect: Allow
                Action: s3:GetObject
                Resource:
                  - !Sub "${DataBucket.Arn}/*/runs/*"
                  - !Sub "${DataBucket.Arn}/*/offers/*"
                  - !Sub "${DataBucket.Arn}/*/products/*"
              - Effect: Allow
                Action: [s3:PutObject, s3:AbortMultipartUpload]
                Resource: !Sub "${DataBucket.Arn}/*/products/*"

  DeadLetterRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }]
      ManagedPolicyArns: [!Ref TablePolicy]
      Policies:
        - PolicyName: dead-letter
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt DeadLetterLogs.Arn
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !GetAtt DeadLetterQueue.Arn
              - { Effect: Allow, Action: sqs:SendMessage, Resource: !GetAtt FetchQueue.Arn }

  OperatorPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Lets a person or job use `offerline --stack` with this stack, for all of its tenants.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:Query, dynamodb:PutItem, dynamodb:DeleteItem]
            Resource: [!GetAtt Table.Arn, !Sub "${Table.Arn}/index/sparse"]
          - Effect: Allow
            Action: [sqs:GetQueueUrl, sqs:SendMessage]
            Resource:
              - !GetAtt FetchQueue.Arn
              - !GetAtt InboxQueue.Arn
              - !GetAtt ParseQueue.Arn
              - !GetAtt ObserveQueue.Arn
              - !GetAtt MatchQueue.Arn
          - { Effect: Allow, Action: s3:ListBucket, Resource: [!GetAtt DataBucket.Arn, !GetAtt DropBucket.Arn] }
          - { Effect: Allow, Action: s3:GetObject, Resource: [!Sub "${DataBucket.Arn}/*", !Sub "${DropBucket.Arn}/*"] }
          - Effect: Allow
            Action: [s3:PutObject, s3:AbortMultipartUpload]
            Resource:
              - !Sub "${DataBucket.Arn}/*/raw/*"
              - !Sub "${DataBucket.Arn}/*/products/*"
              - !Sub "${DataBucket.Arn}/*/buying/*"
              - !Sub "${DropBucket.Arn}/*/inbox/*"

  SenderPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Lets another system send commands to this stack, and nothing else.
      PolicyDocument:
        Version: "2012-10-17"
        Statement: [{ Effect: Allow, Action: sqs:SendMessage, Resource: !GetAtt IntakeQueue.Arn }]

Outputs:
  DropBucket:
    Description: Put suppliers' files here, under <tenant>/inbox/.
    Value: !Ref DropBucket
  DataBucket:
    Description: Raw payloads, offers and history.
    Value: !Ref DataBucket
  Table:
    Description: Tenants, sources, runs and jobs.
    Value: !Ref Table
  OperatorPolicy:
    Description: Attach this to whoever runs `offerline --stack`.
    Value: !Ref OperatorPolicy
  IntakeQueueUrl:
    Description: Other systems send their commands here.
    Value: !Ref IntakeQueue
  SenderPolicy:
    Description: Attach this to the systems that do.
    Value: !Ref SenderPolicy
  OutboundAddress:
    Condition: HasFixedAddress
    Description: Register this with suppliers who admit only known addresses.
    Value: !Ref OutboundAddress
