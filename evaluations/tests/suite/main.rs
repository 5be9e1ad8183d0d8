//! Both programs, run as their users run them.

mod action;
mod batches;
mod conformance;
mod dashboard;
mod evaluation;
mod gaps;
mod grading;
mod history;
mod misbehaviour;
mod outside;
mod plugins;
mod security;
mod settings;
mod support;
