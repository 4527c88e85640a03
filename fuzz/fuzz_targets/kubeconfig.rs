//! A Plant's kubeconfig. It is only vetted: nothing connects to the server that it names.

#![no_main]

use espalier_fuzz::rules::garden::plant::vet_kubeconfig;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(kubeconfig) = vet_kubeconfig(bytes) else { return };
    let entries = |list: &str| kubeconfig[list].as_array().into_iter().flatten();
    for entry in entries("users") {
        for field in ["exec", "auth-provider", "tokenFile", "client-certificate", "client-key"] {
            assert!(entry["user"].get(field).is_none());
        }
    }
    for entry in entries("clusters") {
        assert!(entry["cluster"]["server"].as_str().unwrap().starts_with("https://"));
        assert!(["proxy-url", "certificate-authority"].iter().all(|field| entry["cluster"].get(field).is_none()));
    }
});
