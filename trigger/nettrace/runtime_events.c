// Tables of what .NET's manifests say about its common events.
#include "trigger/nettrace/runtime_events.h"

#include "common/scope.h"

#include <string.h>

// Beside enum field_type.
enum {
	POINTER = 0x80,
	TEXT = FIELD_UTF16_STRING,
	PAIRS = 0x81, // An array of Key and Value texts.
};

struct runtime_field {
	const char *name; // NULL after the last.
	uint8_t type, first_version;
};

static const struct runtime_field instance[] = { { "ClrInstanceID", FIELD_U16, 1 }, { NULL } };
static const struct runtime_field sample[] = { { "Type", FIELD_U32 }, { NULL } };
static const struct runtime_field gc_start[] = { { "Count", FIELD_U32, 1 },
						 { "Depth", FIELD_U32, 1 },
						 { "Reason", FIELD_U32, 1 },
						 { "Type", FIELD_U32, 1 },
						 { "ClrInstanceID", FIELD_U16, 1 },
						 { "ClientSequenceNumber", FIELD_U64, 2 },
						 { NULL } };
static const struct runtime_field gc_end[] = { { "Count", FIELD_U32 },
					       { "Depth", FIELD_U32, 1 },
					       { "ClrInstanceID", FIELD_U16, 1 },
					       { NULL } };
static const struct runtime_field gc_suspend[] = { { "Reason", FIELD_U32, 1 },
						   { "Count", FIELD_U32, 1 },
						   { "ClrInstanceID", FIELD_U16, 1 },
						   { NULL } };
static const struct runtime_field gc_triggered[] = { { "Reason", FIELD_U32 },
						     { "ClrInstanceID", FIELD_U16 },
						     { NULL } };
static const struct runtime_field heap_stats[] = { { "GenerationSize0", FIELD_U64 },
						   { "TotalPromotedSize0", FIELD_U64 },
						   { "GenerationSize1", FIELD_U64 },
						   { "TotalPromotedSize1", FIELD_U64 },
						   { "GenerationSize2", FIELD_U64 },
						   { "TotalPromotedSize2", FIELD_U64 },
						   { "GenerationSize3", FIELD_U64 },
						   { "TotalPromotedSize3", FIELD_U64 },
						   { "FinalizationPromotedSize", FIELD_U64 },
						   { "FinalizationPromotedCount", FIELD_U64 },
						   { "PinnedObjectCount", FIELD_U32 },
						   { "SinkBlockCount", FIELD_U32 },
						   { "GCHandleCount", FIELD_U32 },
						   { "ClrInstanceID", FIELD_U16, 1 },
						   { "GenerationSize4", FIELD_U64, 2 },
						   { "TotalPromotedSize4", FIELD_U64, 2 },
						   { NULL } };
static const struct runtime_field allocation[] = {
	{ "AllocationAmount", FIELD_U32 }, { "AllocationKind", FIELD_U32 },
	{ "ClrInstanceID", FIELD_U16, 1 }, { "AllocationAmount64", FIELD_U64, 2 },
	{ "TypeID", POINTER, 2 },	   { "TypeName", TEXT, 2 },
	{ "HeapIndex", FIELD_U32, 2 },	   { "Address", POINTER, 3 },
	{ "ObjectSize", FIELD_U64, 4 },	   { NULL }
};
static const struct runtime_field finalizers[] = { { "Count", FIELD_U32 },
						   { "ClrInstanceID", FIELD_U16, 1 },
						   { NULL } };
static const struct runtime_field workers[] = { { "ActiveWorkerThreadCount", FIELD_U32 },
						{ "RetiredWorkerThreadCount", FIELD_U32 },
						{ "ClrInstanceID", FIELD_U16 },
						{ NULL } };
static const struct runtime_field exception[] = { { "ExceptionType", TEXT, 1 },
						  { "ExceptionMessage", TEXT, 1 },
						  { "ExceptionEIP", POINTER, 1 },
						  { "ExceptionHRESULT", FIELD_U32, 1 },
						  { "ExceptionFlags", FIELD_U16, 1 },
						  { "ClrInstanceID", FIELD_U16, 1 },
						  { NULL } };
static const struct runtime_field contention_start[] = { { "ContentionFlags", FIELD_U8, 1 },
							 { "ClrInstanceID", FIELD_U16, 1 },
							 { "LockID", POINTER, 2 },
							 { "AssociatedObjectID", POINTER, 2 },
							 { "LockOwnerThreadID", FIELD_U64, 2 },
							 { NULL } };
static const struct runtime_field contention_stop[] = { { "ContentionFlags", FIELD_U8 },
							{ "ClrInstanceID", FIELD_U16 },
							{ "DurationNs", FIELD_F64, 1 },
							{ NULL } };
static const struct runtime_field thread[] = { { "ManagedThreadID", FIELD_U64 },
					       { "AppDomainID", FIELD_U64 },
					       { "Flags", FIELD_U32 },
					       { "ManagedThreadIndex", FIELD_U32 },
					       { "OSThreadID", FIELD_U32 },
					       { "ClrInstanceID", FIELD_U16 },
					       { NULL } };
static const struct runtime_field method[] = {
	{ "MethodID", FIELD_U64 },	     { "ModuleID", FIELD_U64 },
	{ "MethodStartAddress", FIELD_U64 }, { "MethodSize", FIELD_U32 },
	{ "MethodToken", FIELD_U32 },	     { "MethodFlags", FIELD_U32 },
	{ "MethodNamespace", TEXT },	     { "MethodName", TEXT },
	{ "MethodSignature", TEXT },	     { "ClrInstanceID", FIELD_U16, 1 },
	{ "ReJITID", FIELD_U64, 2 },	     { NULL }
};
static const struct runtime_field jitting[] = { { "MethodID", FIELD_U64 },
						{ "ModuleID", FIELD_U64 },
						{ "MethodToken", FIELD_U32 },
						{ "MethodILSize", FIELD_U32 },
						{ "MethodNamespace", TEXT },
						{ "MethodName", TEXT },
						{ "MethodSignature", TEXT },
						{ "ClrInstanceID", FIELD_U16, 1 },
						{ NULL } };
static const struct runtime_field module[] = {
	{ "ModuleID", FIELD_U64 },	   { "AssemblyID", FIELD_U64 },
	{ "ModuleFlags", FIELD_U32 },	   { "Reserved1", FIELD_U32 },
	{ "ModuleILPath", TEXT },	   { "ModuleNativePath", TEXT },
	{ "ClrInstanceID", FIELD_U16, 1 }, { NULL }
};
static const struct runtime_field assembly[] = { { "AssemblyID", FIELD_U64 },
						 { "AppDomainID", FIELD_U64 },
						 { "BindingID", FIELD_U64, 1 },
						 { "AssemblyFlags", FIELD_U32 },
						 { "FullyQualifiedAssemblyName", TEXT },
						 { "ClrInstanceID", FIELD_U16, 1 },
						 { NULL } };
static const struct runtime_field diagnostic[] = {
	{ "SourceName", TEXT }, { "EventName", TEXT }, { "Arguments", PAIRS }, { NULL }
};

static const struct runtime_event runtime[] = {
	{ 1, "GCStart", gc_start },
	{ 2, "GCEnd", gc_end },
	{ 3, "GCRestartEEEnd", instance },
	{ 4, "GCHeapStats", heap_stats },
	{ 5, "GCCreateSegment" },
	{ 6, "GCFreeSegment" },
	{ 7, "GCRestartEEBegin", instance },
	{ 8, "GCSuspendEEEnd", instance },
	{ 9, "GCSuspendEEBegin", gc_suspend },
	{ 10, "GCAllocationTick", allocation },
	{ 11, "GCCreateConcurrentThread" },
	{ 12, "GCTerminateConcurrentThread" },
	{ 13, "GCFinalizersEnd", finalizers },
	{ 14, "GCFinalizersBegin", instance },
	{ 15, "BulkType" },
	{ 16, "GCBulkRootEdge" },
	{ 18, "GCBulkNode" },
	{ 19, "GCBulkEdge" },
	{ 20, "GCSampledObjectAllocationHigh" },
	{ 21, "GCBulkSurvivingObjectRanges" },
	{ 22, "GCBulkMovedObjectRanges" },
	{ 23, "GCGenerationRange" },
	{ 29, "FinalizeObject" },
	{ 30, "SetGCHandle" },
	{ 31, "DestroyGCHandle" },
	{ 32, "GCSampledObjectAllocationLow" },
	{ 33, "PinObjectAtGCTime" },
	{ 35, "GCTriggered", gc_triggered },
	{ 39, "GCDynamicEvent" },
	{ 44, "IOThreadCreate" },
	{ 45, "IOThreadTerminate" },
	{ 50, "ThreadPoolWorkerThreadStart", workers },
	{ 51, "ThreadPoolWorkerThreadStop", workers },
	{ 54, "ThreadPoolWorkerThreadAdjustmentSample" },
	{ 55, "ThreadPoolWorkerThreadAdjustmentAdjustment" },
	{ 56, "ThreadPoolWorkerThreadAdjustmentStats" },
	{ 57, "ThreadPoolWorkerThreadWait", workers },
	{ 58, "YieldProcessorMeasurement" },
	{ 59, "ThreadPoolMinMaxThreads" },
	{ 60, "ThreadPoolWorkingThreadCount" },
	{ 61, "ThreadPoolEnqueue" },
	{ 62, "ThreadPoolDequeue" },
	{ 63, "ThreadPoolIOEnqueue" },
	{ 64, "ThreadPoolIODequeue" },
	{ 65, "ThreadPoolIOPack" },
	{ 70, "ThreadCreating" },
	{ 71, "ThreadRunning" },
	{ 72, "MethodDetails" },
	{ 73, "TypeLoadStart" },
	{ 74, "TypeLoadStop" },
	{ 80, "ExceptionThrown", exception },
	{ 81, "ContentionStart", contention_start },
	{ 85, "ThreadCreated", thread },
	{ 86, "ThreadTerminated" },
	{ 87, "ThreadDomainEnter" },
	{ 88, "ILStubGenerated" },
	{ 89, "ILStubCacheHit" },
	{ 90, "ContentionLockCreated" },
	{ 91, "ContentionStop", contention_stop },
	{ 141, "MethodLoad" },
	{ 142, "MethodUnload" },
	{ 143, "MethodLoadVerbose", method },
	{ 144, "MethodUnloadVerbose", method },
	{ 145, "MethodJittingStarted", jitting },
	{ 146, "MethodJitMemoryAllocatedForCode" },
	{ 151, "DomainModuleLoad" },
	{ 152, "ModuleLoad", module },
	{ 153, "ModuleUnload", module },
	{ 154, "AssemblyLoad", assembly },
	{ 155, "AssemblyUnload", assembly },
	{ 156, "AppDomainLoad" },
	{ 157, "AppDomainUnload" },
	{ 159, "R2RGetEntryPoint" },
	{ 160, "R2RGetEntryPointStart" },
	{ 185, "MethodJitInliningSucceeded" },
	{ 187, "RuntimeInformationStart" },
	{ 188, "MethodJitTailCallSucceeded" },
	{ 190, "MethodILToNativeMap" },
	{ 191, "MethodJitTailCallFailed" },
	{ 192, "MethodJitInliningFailed" },
	{ 200, "IncreaseMemoryPressure" },
	{ 201, "DecreaseMemoryPressure" },
	{ 202, "GCMarkWithType" },
	{ 203, "GCJoin" },
	{ 204, "GCPerHeapHistory" },
	{ 205, "GCGlobalHeapHistory" },
	{ 250, "ExceptionCatchStart" },
	{ 251, "ExceptionCatchStop" },
	{ 252, "ExceptionFinallyStart" },
	{ 253, "ExceptionFinallyStop" },
	{ 254, "ExceptionFilterStart" },
	{ 255, "ExceptionFilterStop" },
	{ 256, "ExceptionThrownStop" },
	{ 280, "TieredCompilationSettings" },
	{ 281, "TieredCompilationPause" },
	{ 282, "TieredCompilationResume" },
	{ 283, "TieredCompilationBackgroundJitStart" },
	{ 284, "TieredCompilationBackgroundJitStop" },
	{ 290, "AssemblyLoadStart" },
	{ 291, "AssemblyLoadStop" },
	{ 292, "ResolutionAttempted" },
	{ 296, "KnownPathProbed" },
	{ 301, "WaitHandleWaitStart" },
	{ 302, "WaitHandleWaitStop" },
	{ 303, "AllocationSampled" },
};

static const struct runtime_event rundown[] = {
	{ 10, "GCSettingsRundown" },
	{ 141, "MethodDCStart" },
	{ 142, "MethodDCEnd" },
	{ 143, "MethodDCStartVerbose", method },
	{ 144, "MethodDCEndVerbose", method },
	{ 145, "DCStartComplete", instance },
	{ 146, "DCEndComplete", instance },
	{ 147, "DCStartInit", instance },
	{ 148, "DCEndInit", instance },
	{ 149, "MethodDCStartILToNativeMap" },
	{ 150, "MethodDCEndILToNativeMap" },
	{ 151, "DomainModuleDCStart" },
	{ 152, "DomainModuleDCEnd" },
	{ 153, "ModuleDCStart", module },
	{ 154, "ModuleDCEnd", module },
	{ 155, "AssemblyDCStart", assembly },
	{ 156, "AssemblyDCEnd", assembly },
	{ 157, "AppDomainDCStart" },
	{ 158, "AppDomainDCEnd" },
	{ 159, "ThreadDC", thread },
	{ 187, "RuntimeInformationDCStart" },
	{ 280, "TieredCompilationSettingsDCStart" },
};

static const struct runtime_event sampler[] = {
	{ 0, "ThreadSample", sample },
};

// These are named, but version 4 has no way to describe their array.
static const struct runtime_event diagnostic_source[] = {
	{ 2, "Event", diagnostic },
	{ 4, "Activity1Start", diagnostic },
	{ 5, "Activity1Stop", diagnostic },
	{ 6, "Activity2Start", diagnostic },
	{ 7, "Activity2Stop", diagnostic },
	{ 8, "RecursiveActivity1Start", diagnostic },
	{ 9, "RecursiveActivity1Stop", diagnostic },
};

const struct runtime_event *runtime_event_find(const char *provider, uint32_t id, const char *name)
{
	static const struct {
		const char *name;
		const struct runtime_event *events;
		size_t count;
	} providers[] = {
		{ "Microsoft-Windows-DotNETRuntime", runtime, COUNT_OF(runtime) },
		{ "Microsoft-Windows-DotNETRuntimeRundown", rundown, COUNT_OF(rundown) },
		{ "Microsoft-DotNETCore-SampleProfiler", sampler, COUNT_OF(sampler) },
		{ "Microsoft-Diagnostics-DiagnosticSource", diagnostic_source,
		  COUNT_OF(diagnostic_source) },
	};
	for (size_t i = 0; i < COUNT_OF(providers); i++) {
		if (strcmp(providers[i].name, provider) != 0)
			continue;
		for (size_t j = 0; j < providers[i].count; j++) {
			const struct runtime_event *event = &providers[i].events[j];
			if (event->id == id && (!*name || strcmp(event->name, name) == 0))
				return event;
		}
	}
	return NULL;
}

void runtime_event_describe(const struct runtime_event *event, unsigned version,
			    uint32_t pointer_size, struct metadata_builder *row)
{
	for (const struct runtime_field *field = event->fields; field && field->name; field++) {
		if (field->first_version > version)
			continue;
		if (field->type == PAIRS) {
			metadata_array(row, field->name, FIELD_OBJECT);
			metadata_field(row, "Key", FIELD_UTF16_STRING);
			metadata_field(row, "Value", FIELD_UTF16_STRING);
			metadata_object_end(row);
		} else if (field->type == POINTER) {
			metadata_field(row, field->name,
				       pointer_size == sizeof(uint64_t) ? FIELD_U64 : FIELD_U32);
		} else {
			metadata_field(row, field->name, field->type);
		}
	}
}
