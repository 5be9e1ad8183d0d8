//! The products whose everyday names no record or dictionary title leads to, or that NVD keeps under
//! several names.
//!
//! A row belongs here only for a brand, a nickname or a rename. What the records themselves can show
//! is learnt from them.

use super::{EditionRule, Product, product};

pub const PRODUCTS: &[Product] = &[
    // Runtimes
    product(
        "java, jdk, jre, openjdk, java se, java runtime, java development kit, temurin, \
         eclipse temurin, adoptium, adoptopenjdk, corretto, amazon corretto, zulu, azul zulu, \
         liberica",
        "oracle:jdk oracle:jre oracle:openjdk oracle:java_se sun:jdk sun:jre",
    )
    .with_editions(EditionRule::FollowFromVersion),
    product("node, nodejs", "nodejs:node.js nodejs:node joyent:node.js")
        .with_editions(EditionRule::FollowFromVersion),
    product("python, cpython", "python:python python:cpython"),
    product("go, golang", "golang:go"),
    product(
        "dotnet, net, net core",
        "microsoft:.net microsoft:.net_core",
    ),
    product(
        "rails, ruby on rails",
        "rubyonrails:rails rubyonrails:ruby_on_rails",
    ),
    // Servers and databases
    product("apache, apache2, httpd", "apache:http_server"),
    product(
        "iis, internet information services",
        "microsoft:internet_information_services microsoft:internet_information_server microsoft:iis",
    ),
    product("postgres", "postgresql:postgresql"),
    product(
        "mysql, mysql server",
        "oracle:mysql oracle:mysql_server mysql:mysql",
    ),
    product("mssql, microsoft sql", "microsoft:sql_server"),
    product("mongo", "mongodb:mongodb"),
    product(
        "oracle, oracle database, oracle db",
        "oracle:database_server oracle:database",
    ),
    product("k8s", "kubernetes:kubernetes"),
    product(
        "docker, docker engine",
        "docker:docker docker:engine mobyproject:moby",
    ),
    product("jenkins", "jenkins:jenkins").with_editions(EditionRule::LtsHasThreeNumbers),
    product(
        "confluence",
        "atlassian:confluence_server atlassian:confluence_data_center atlassian:confluence",
    ),
    product(
        "jira, jira software",
        "atlassian:jira_server atlassian:jira_data_center atlassian:jira atlassian:jira_software_data_center",
    ),
    product(
        "zimbra, zcs, zimbra collaboration",
        "synacor:zimbra_collaboration_suite zimbra:collaboration",
    ),
    product("vcenter, vcsa", "vmware:vcenter_server vmware:vcenter"),
    product(
        "magento",
        "adobe:magento magento:magento adobe:magento_open_source",
    ),
    // Operating systems
    product("linux, kernel", "linux:linux_kernel"),
    product(
        "rhel, red hat linux, red hat enterprise linux",
        "redhat:enterprise_linux",
    )
    .with_release_numbers(1),
    product("ubuntu, ubuntu linux", "canonical:ubuntu_linux").with_release_numbers(2),
    product("debian, debian linux", "debian:debian_linux").with_release_numbers(1),
    product("ios, iphone, iphone os", "apple:iphone_os apple:ios"),
    product("macos, osx, mac os x", "apple:macos apple:mac_os_x"),
    // Browsers and desktop programs
    product("firefox esr", "mozilla:firefox_esr mozilla:firefox"),
    product("firefox", "mozilla:firefox").with_editions(EditionRule::EsrHasMinorNumber),
    product("edge, msedge", "microsoft:edge_chromium microsoft:edge"),
    product("ie, msie", "microsoft:internet_explorer"),
    product("vscode", "microsoft:visual_studio_code"),
    product(
        "adobe reader, acrobat reader, acrobat reader dc",
        "adobe:acrobat_reader_dc adobe:acrobat_reader adobe:reader",
    ),
    product(
        "virtualbox",
        "oracle:vm_virtualbox oracle:virtualbox sun:virtualbox",
    ),
    product("git for windows", "git_for_windows:git git:git git-scm:git"),
    // Network equipment
    product(
        "pfsense",
        "netgate:pfsense pfsense:pfsense netgate:pfsense_ce",
    ),
    product("sonicwall", "sonicwall:sonicos"),
    product("fortigate", "fortinet:fortios"),
    product(
        "asa",
        "cisco:adaptive_security_appliance_software cisco:adaptive_security_appliance",
    ),
    product(
        "ftd, firepower threat defense",
        "cisco:firepower_threat_defense cisco:secure_firewall_threat_defense",
    ),
    product(
        "netscaler, netscaler adc, citrix adc",
        "citrix:netscaler_application_delivery_controller citrix:application_delivery_controller \
         citrix:application_delivery_controller_firmware",
    ),
    product(
        "connect secure, pulse secure, pulse connect secure",
        "ivanti:connect_secure pulsesecure:pulse_connect_secure",
    ),
    product("epmm, mobileiron core", "ivanti:endpoint_manager_mobile"),
];
