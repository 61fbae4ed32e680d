use offerline_ports::{Queue, contract};

use crate::emulator::{aws, endpoint};
use crate::stack::Stack;

#[test]
fn the_aws_backend_keeps_the_contract() {
    let stack = Stack::deploy("contract");
    for queue in Queue::ALL {
        let _never_resumed = stack.pause(queue);
    }
    let (name, value) = contract::SECRET;
    aws("secretsmanager create-secret --name", &[&format!("{}/{name}", stack.name), "--secret-string", value]);

    contract::run(&stack.backend);

    aws("s3api put-object --key folders/empty/ --bucket", &[stack.output("DropBucket")]);
    assert_eq!(stack.backend.drop.list("folders/").unwrap(), []);
}

#[test]
fn an_unknown_stack_is_refused_by_name() {
    endpoint();
    let Err(error) = offerline_aws::connect("never-deployed") else { panic!("the stack was found") };
    assert!(error.to_string().contains(r#"no Offerline stack named "never-deployed""#), "{error}");
}
