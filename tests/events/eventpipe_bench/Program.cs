// What bench.c does, with .NET's EventPipe. The session decides whether events have stacks.
using System.Diagnostics.Tracing;
using System.Globalization;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

static class Program
{
    const int ThreadCpuClock = 3;
    static int frames;

    [DllImport("libc")]
    static extern int clock_gettime(int clock, [Out] long[] time);

    static long CpuNs()
    {
        var time = new long[2];
        clock_gettime(ThreadCpuClock, time);
        return time[0] * 1_000_000_000 + time[1];
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Loop(long count)
    {
        for (long i = 0; i < count; i++)
            Bench.Log.Plain(i, count);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Descend(long depth, long count)
    {
        if (depth > 0)
            Descend(depth - 1, count);
        else
            Loop(count);
        frames++; // Keeps the frame.
    }

    static void Main()
    {
        while (Console.ReadLine()?.Split() is { } words)
        {
            if (words[0] == "enabled")
            {
                Console.WriteLine(Bench.Log.IsEnabled() ? 1 : 0);
                continue;
            }
            long count = long.Parse(words[2]), start = CpuNs();
            Descend(long.Parse(words[3]), count);
            Console.WriteLine(((double)(CpuNs() - start) / count).ToString(CultureInfo.InvariantCulture));
        }
    }
}

[EventSource(Name = "Bench")]
sealed class Bench : EventSource
{
    public static readonly Bench Log = new();

    [Event(1)]
    public void Plain(long a, long b) => WriteEvent(1, a, b);
}
