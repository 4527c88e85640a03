//! As much of EC2's query API as MCM's AWS driver uses. It runs no VM.

use std::{collections::BTreeMap, fmt::Write, sync::Arc};

use axum::{Router, body::Bytes, extract::State, routing::post};
use http::StatusCode;
use parking_lot::Mutex;
use tokio::net::TcpListener;

type Parameters = BTreeMap<String, String>;

#[derive(Clone, Debug)]
pub struct Instance {
    pub id: String,
    pub image: String,
    pub subnet: String,
    pub tags: BTreeMap<String, String>,
    pub is_running: bool,
    checks_sources: bool,
}

#[derive(Default)]
struct Account {
    instances: Vec<Instance>,
    /// The code and the message with which new instances are refused.
    refusal: Option<(&'static str, &'static str)>,
}

pub struct Ec2 {
    pub url: String,
    account: Arc<Mutex<Account>>,
}

impl Ec2 {
    /// It serves until the test's runtime ends.
    pub async fn start() -> Self {
        let account = Arc::<Mutex<Account>>::default();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let routes = Router::new().route("/", post(answer)).with_state(Arc::clone(&account));
        tokio::spawn(async { axum::serve(listener, routes).await });
        Self { url, account }
    }

    pub fn running(&self) -> Vec<Instance> {
        self.account.lock().instances.iter().filter(|it| it.is_running).cloned().collect()
    }

    /// How many instances were ever started.
    pub fn started(&self) -> usize {
        self.account.lock().instances.len()
    }

    /// Adds an instance that has a running one's tags, under another name.
    pub fn add_copy_of_an_instance(&self, name: &str) {
        let mut copy = Instance { id: format!("i-{:017x}", self.started()), ..self.running().remove(0) };
        copy.tags.insert("Name".into(), name.into());
        self.account.lock().instances.push(copy);
    }

    pub fn refuse_new_instances(&self, code: &'static str, message: &'static str) {
        self.account.lock().refusal = Some((code, message));
    }
}

async fn answer(State(account): State<Arc<Mutex<Account>>>, body: Bytes) -> (StatusCode, String) {
    let parameters: Parameters = form_urlencoded::parse(&body).into_owned().collect();
    let action = &parameters["Action"];
    match account.lock().carry_out(action, &parameters) {
        Ok(content) => (StatusCode::OK, format!("<{action}Response>{content}</{action}Response>")),
        Err((code, message)) => {
            let error = format!("<Error><Code>{code}</Code><Message>{message}</Message></Error>");
            (StatusCode::BAD_REQUEST, format!("<Response><Errors>{error}</Errors></Response>"))
        }
    }
}

impl Account {
    fn carry_out(&mut self, action: &str, parameters: &Parameters) -> Result<String, (&'static str, &'static str)> {
        match action {
            "DescribeImages" => {
                Ok("<imagesSet><item><rootDeviceName>/dev/xvda</rootDeviceName></item></imagesSet>".into())
            }
            "RunInstances" => {
                self.refusal.map_or(Ok(()), Err)?;
                let instance = Instance::new(self.instances.len(), parameters);
                self.instances.push(instance.clone());
                Ok(format!("<instancesSet>{}</instancesSet>", instance.to_xml()))
            }
            "DescribeInstances" => {
                let found: String =
                    self.instances.iter().filter(|it| it.matches(parameters)).map(Instance::to_xml).collect();
                Ok(format!("<reservationSet><item><instancesSet>{found}</instancesSet></item></reservationSet>"))
            }
            "TerminateInstances" => {
                self.find(&parameters["InstanceId.1"])?.is_running = false;
                Ok(String::new())
            }
            "ModifyNetworkInterfaceAttribute" => {
                self.find(&parameters["NetworkInterfaceId"].replace("eni-", "i-"))?.checks_sources = false;
                Ok(String::new())
            }
            _ => Err(("InvalidAction", "The mock does not know this action")),
        }
    }

    fn find(&mut self, id: &str) -> Result<&mut Instance, (&'static str, &'static str)> {
        self.instances.iter_mut().find(|it| it.id == id).ok_or(("InvalidInstanceID.NotFound", "No such instance"))
    }
}

/// The values of a list such as `Filter.1.Value.N`, where `name` gives the parameter for each N.
fn numbered(parameters: &Parameters, name: impl Fn(usize) -> String) -> Vec<&str> {
    (1..=parameters.len()).map_while(|number| parameters.get(&name(number)).map(String::as_str)).collect()
}

impl Instance {
    fn new(number: usize, parameters: &Parameters) -> Self {
        let tag = |part: &str| numbered(parameters, |number| format!("TagSpecification.1.Tag.{number}.{part}"));
        Self {
            id: format!("i-{number:017x}"),
            image: parameters["ImageId"].clone(),
            subnet: parameters["NetworkInterface.1.SubnetId"].clone(),
            tags: tag("Key").into_iter().zip(tag("Value")).map(|(key, value)| (key.into(), value.into())).collect(),
            is_running: true,
            checks_sources: true,
        }
    }

    /// The name under which its Node registers.
    pub fn host(&self) -> String {
        format!("{}.compute.internal", self.id)
    }

    fn state(&self) -> &'static str {
        if self.is_running { "running" } else { "terminated" }
    }

    fn matches(&self, parameters: &Parameters) -> bool {
        let filters = numbered(parameters, |number| format!("Filter.{number}.Name"));
        let passes = |(index, name): (usize, &str)| {
            let values = numbered(parameters, |number| format!("Filter.{}.Value.{number}", index + 1));
            values.iter().any(|value| match name {
                "instance-state-name" => *value == self.state(),
                "tag-key" => self.tags.contains_key(*value),
                _ => self.tags.get(name.strip_prefix("tag:").unwrap()).is_some_and(|own| own == value),
            })
        };
        parameters.get("InstanceId.1").is_none_or(|id| *id == self.id) && filters.into_iter().enumerate().all(passes)
    }

    fn to_xml(&self) -> String {
        let mut tags = String::new();
        for (key, value) in &self.tags {
            write!(tags, "<item><key>{key}</key><value>{value}</value></item>").unwrap();
        }
        let (id, host, state, interface) = (&self.id, self.host(), self.state(), self.id.replace("i-", "eni-"));
        let check = format!("<sourceDestCheck>{}</sourceDestCheck>", self.checks_sources);
        format!(
            "<item><instanceId>{id}</instanceId><privateDnsName>{host}</privateDnsName>{check}<tagSet>{tags}</tagSet>\
             <instanceState><name>{state}</name></instanceState><networkInterfaceSet><item>\
             <networkInterfaceId>{interface}</networkInterfaceId>{check}</item></networkInterfaceSet></item>"
        )
    }
}
