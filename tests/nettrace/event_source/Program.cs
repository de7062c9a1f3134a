// Causes a few of the runtime's events, writes one with unusual fields, and then writes more from
// several threads than a small buffer holds.
using System.Diagnostics.Tracing;

using var log = new Sample();
log.Kinds(true, 'é', new DateTime(2020, 1, 2, 3, 4, 5, DateTimeKind.Utc), 0.5f, new Guid(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11));
try
{
    throw new InvalidOperationException("thé");
}
catch (InvalidOperationException)
{
    GC.Collect();
}
// The threads stay, as the runtime does not tell what one lost just before it ended.
var flooding = new CountdownEvent(4);
for (int thread = 0; thread < flooding.InitialCount; thread++)
    new Thread(() =>
    {
        for (int i = 0; i < 50_000; i++)
            log.Flood(i);
        flooding.Signal();
        Thread.Sleep(Timeout.Infinite);
    }) { IsBackground = true }.Start();
flooding.Wait();

[EventSource(Name = "Sample")]
sealed class Sample : EventSource
{
    [Event(1)]
    public void Kinds(bool flag, char letter, DateTime time, float real, Guid id) => WriteEvent(1, flag, letter, time, real, id);

    [Event(2)]
    public void Flood(int number) => WriteEvent(2, number);
}
