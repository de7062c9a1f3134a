// A program to profile. It obeys its arguments, or else prints its runtime's version and obeys
// each line of its input.
using System.Diagnostics;
using System.Diagnostics.Tracing;
using System.IO.Pipes;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

[EventSource(Name = "Acme-Shop")]
sealed class Shop : EventSource
{
    public static readonly Shop Log = new();

    public static class Keywords
    {
        public const EventKeywords Orders = (EventKeywords)1, Stock = (EventKeywords)2;
    }

    [Event(1, Level = EventLevel.Informational, Keywords = Keywords.Orders)]
    public void Order(int id, string item) => WriteEvent(1, id, item);

    [Event(2, Level = EventLevel.Informational, Keywords = Keywords.Stock)]
    public void Restock(int count) => WriteEvent(2, count);

    [Event(3, Level = EventLevel.Verbose, Keywords = Keywords.Orders)]
    public void Detail(int id) => WriteEvent(3, id);

    protected override void OnEventCommand(EventCommandEventArgs command)
    {
        if (command.Command == EventCommand.Enable && command.Arguments.TryGetValue("say", out var text))
            Console.WriteLine($"told {text}");
    }
}

static class Work
{
    const MethodImplOptions Whole = MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization;
    static long sum;

    [MethodImpl(Whole)]
    static void Heavy() { for (int i = 0; i < 6_000_000; i++) sum += i; }

    [MethodImpl(Whole)]
    static void Light() { for (int i = 0; i < 2_000_000; i++) sum += i; }

    [MethodImpl(Whole)]
    public static void Late() { for (int i = 0; i < 100_000_000; i++) sum += i; }

    [MethodImpl(Whole)]
    public static void Spin(int rounds) { for (int i = 0; i < rounds; i++) { Heavy(); Light(); } }

    // Each path spells another stack, as a large program has many.
    [MethodImpl(Whole)]
    static void Left(int path, int depth) => Descend(path, depth);

    [MethodImpl(Whole)]
    static void Right(int path, int depth) => Descend(path, depth);

    [MethodImpl(Whole)]
    public static void Descend(int path, int depth)
    {
        if (depth == 0) Thread.Sleep(20);
        else if (path % 2 == 0) Left(path / 2, depth - 1);
        else Right(path / 2, depth - 1);
    }
}

static class Program
{
    [DllImport("libc")]
    static extern int system(string command);

    static void Background(Action work) => new Thread(() => work()) { IsBackground = true }.Start();

    static string GetVersion(string path)
    {
        using var pipe = new NamedPipeClientStream(".", path, PipeDirection.InOut);
        pipe.Connect(60_000);
        pipe.Write([8, 0, 0, 0, 0, 0, 0, 0]);
        var reply = new BinaryReader(pipe);
        string Version() => string.Join('.', Enumerable.Range(0, 4).Select(_ => reply.ReadUInt32()));
        return $"{reply.ReadInt32()} {Version()} {Version()}";
    }

    static void Obey(string line)
    {
        string[] words = line.Split(' ', 2);
        switch (words[0])
        {
            case "spin": Work.Spin(1); Background(() => Work.Spin(int.MaxValue)); break;
            case "work": Work.Spin(int.Parse(words[1])); break;
            case "late": Work.Late(); break;
            case "crowd":
                for (int i = 0; i < int.Parse(words[1]); i++)
                    Background(() => { for (;;) Work.Descend(Random.Shared.Next(4096), 12); });
                break;
            case "emit":
                for (int i = 0; i < int.Parse(words[1]); i++)
                {
                    Shop.Log.Order(i, "thé");
                    Shop.Log.Restock(i);
                    Shop.Log.Detail(i);
                }
                break;
            case "start": Process.Start("sh", ["-c", words[1]]).WaitForExit(); break;
            case "system": system(words[1]); break;
            case "pipe": Console.WriteLine(GetVersion(words[1])); break;
            case "exit": Environment.Exit(int.Parse(words[1])); break;
        }
        Console.WriteLine($"did {words[0]}");
    }

    static void Main(string[] arguments)
    {
        GC.KeepAlive(Shop.Log);
        foreach (string argument in arguments)
            Obey(argument);
        if (arguments.Length > 0)
            return;
        Console.WriteLine(Environment.Version);
        while (Console.ReadLine() is string line)
            Obey(line);
    }
}
