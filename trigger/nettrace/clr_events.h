// The providers and events of the .NET runtime that are asked for or written here.
#pragma once

#define SAMPLE_PROVIDER "Microsoft-DotNETCore-SampleProfiler"
#define EVENTPIPE_PROVIDER "Microsoft-DotNETCore-EventPipe"
#define RUNTIME_PROVIDER "Microsoft-Windows-DotNETRuntime"
#define RUNDOWN_PROVIDER "Microsoft-Windows-DotNETRuntimeRundown"

// MethodLoadVerbose and ModuleLoad.
enum {
	RUNTIME_METHOD_LOAD = 143,
	RUNTIME_MODULE_LOAD = 152,
};

// The manifest calls them MethodDCStartVerbose, MethodDCEndVerbose, ModuleDCStart and ModuleDCEnd.
enum {
	RUNDOWN_METHOD_AT_START = 143,
	RUNDOWN_METHOD_AT_END = 144,
	RUNDOWN_MODULE_AT_START = 153,
	RUNDOWN_MODULE_AT_END = 154,
};
