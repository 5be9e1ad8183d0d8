//! Both programs, run as their users run them.

mod action;
mod conformance;
mod dashboard;
mod evaluation;
mod grading;
mod history;
mod misbehaviour;
mod outside;
mod plugins;
mod security;
mod settings;
mod support;
