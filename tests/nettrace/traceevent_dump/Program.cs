// Prints what TraceEvent, the reader behind PerfView and dotnet-trace, makes of a trace: a JSON line
// for each event, then one with the totals.
//
//   traceevent_dump FILE [--totals | --stacks]
using System.Collections;
using System.Text.Json;
using System.Text.Json.Serialization;
using Microsoft.Diagnostics.Tracing;
using Microsoft.Diagnostics.Tracing.Etlx;
using Microsoft.Diagnostics.Tracing.EventPipe;
using Microsoft.Diagnostics.Tracing.Parsers;

string path = args[0], mode = args.ElementAtOrDefault(1);
var options = new JsonSerializerOptions { NumberHandling = JsonNumberHandling.AllowNamedFloatingPointLiterals };
using var output = new StreamWriter(Console.OpenStandardOutput());
void Print(object value) => output.WriteLine(JsonSerializer.Serialize(value, options));

long count = 0;
using var source = new EventPipeEventSource(path);
if (mode != "--totals")
{
    Action<TraceEvent> ignore = _ => { };
    source.Clr.All += ignore;
    new Microsoft.Diagnostics.Tracing.Parsers.Clr.ClrRundownTraceEventParser(source).All += ignore;
    new ClrPrivateTraceEventParser(source).All += ignore;
    new SampleProfilerTraceEventParser(source).All += ignore;
    source.Dynamic.All += ignore;
}
source.AllEvents += data =>
{
    count++;
    if (mode == null)
        Print(Describe(data));
};
source.Process();

if (mode == "--stacks")
{
    string folder = Directory.CreateTempSubdirectory().FullName;
    try
    {
        using var log = new TraceLog(TraceLog.CreateFromEventPipeDataFile(path, Path.Combine(folder, "trace.etlx")));
        foreach (var data in log.Events)
        {
            var described = Describe(data);
            var frames = new List<TraceCodeAddress>();
            for (var stack = data.CallStack(); stack != null; stack = stack.Caller)
                frames.Add(stack.CodeAddress);
            described["stack"] = frames.Select(frame => frame.FullMethodName);
            described["modules"] = frames.Select(frame => frame.ModuleName);
            described["addresses"] = frames.Select(frame => frame.Address);
            Print(described);
        }
    }
    finally
    {
        Directory.Delete(folder, recursive: true);
    }
}
Print(new { events = count, lost = source.EventsLost });

static Dictionary<string, object> Describe(TraceEvent data)
{
    var fields = new Dictionary<string, object>();
    for (int i = 0; i < data.PayloadNames.Length; i++)
        fields[data.PayloadNames[i]] = Plain(data.PayloadValue(i));
    return new()
    {
        ["provider"] = data.ProviderName,
        ["event"] = data.EventName,
        ["id"] = (int)data.ID,
        ["version"] = data.Version,
        ["level"] = (int)data.Level,
        ["keywords"] = (ulong)data.Keywords,
        ["pid"] = data.ProcessID,
        ["tid"] = data.ThreadID,
        ["time_ms"] = data.TimeStampRelativeMSec,
        ["size"] = data.EventDataLength,
        ["activity"] = data.ActivityID,
        ["related_activity"] = data.RelatedActivityID,
        ["fields"] = fields,
    };
}

static object Plain(object value) => value switch
{
    null or string or bool or Guid or decimal => value,
    DateTime time => time.ToUniversalTime().ToString("o"),
    Enum number => Convert.ToDecimal(number),
    IntPtr pointer => (ulong)pointer,
    char[] text => new string(text),
    IEnumerable<KeyValuePair<string, object>> fields => fields.ToDictionary(pair => pair.Key, pair => Plain(pair.Value)),
    IEnumerable items => items.Cast<object>().Select(Plain).ToList(),
    _ => value.GetType().IsPrimitive ? value : value.ToString(),
};
