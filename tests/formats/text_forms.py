"""One signal, saved as people, spreadsheets and instruments save it."""

from datetime import UTC, datetime, timedelta, timezone

import numpy as np

LENGTH = 600
TIMES = np.arange(LENGTH) / 2000
VALUES = np.round(np.random.default_rng(1).normal(0, 900, (2, LENGTH)), 4)
ROWS = [f"{time:.4f},{first},{second}" for time, first, second in zip(TIMES, *VALUES, strict=True)]
CLEAN = "time,ch1,ch2\n" + "\n".join(ROWS) + "\n"
BODY = CLEAN.partition("\n")[2]
ONE_COLUMN = "".join(f"{value}\n" for value in VALUES[0])


def rows_of(form, times=TIMES):
    return "".join(form(*row) + "\n" for row in zip(times, *VALUES, strict=True))


def german(text):
    return text.replace(",", ";").replace(".", ",")


def stamped(form, start=datetime(2026, 3, 28, 23, 59, 59, 900_000, UTC)):
    return "when,ch1,ch2\n" + rows_of(lambda t, a, b: f"{form(start + timedelta(seconds=t))},{a},{b}")


def with_line(number, line, text=CLEAN):
    lines = text.split("\n")
    lines[number - 1 : number] = [] if line is None else [line]
    return "\n".join(lines)


def changing_zone(moment):
    return moment.astimezone(timezone(timedelta(hours=1 if moment.day == 28 else 2))).isoformat(
        " ", "microseconds"
    )


FIXED = rows_of(lambda *row: ",".join(f"{cell:.8e}" for cell in row))
IN_MS = rows_of(lambda t, a, b: f"{t * 1e3:.1f},{a},{b}")
SAME = {
    "clean": CLEAN,
    "no header": BODY,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 9).replace("\n", "\r", 12),
    "no last line end": CLEAN.rstrip(),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": german(CLEAN),
    "decimal commas and tabs": german(CLEAN).replace(";", "\t"),
    "decimal commas and spaces": german(CLEAN).replace(";", " "),
    "decimal commas in quotes": rows_of(lambda *row: ",".join(f'"{german(str(cell))}"' for cell in row)),
    "thousands in quotes": rows_of(lambda t, a, b: f'{t},"{a:,}","{b:,}"'),
    "thousands points": rows_of(lambda t, a, b: f"{t};{a:_};{b:_}".replace(".", ",").replace("_", ".")),
    "thousands spaces": rows_of(lambda t, a, b: f"{t};{a:_};{b:_}".replace(".", ",").replace("_", "\xa0")),
    "aligned": "  Time (s)   Volts (V)   Volts (V)\n"
    + rows_of(lambda t, a, b: f"{t:10.4f} {a:12.4f} {b:12.4f}"),
    "bars": CLEAN.replace(",", " | "),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "capitals": CLEAN.upper(),
    "typographic minus": CLEAN.replace("-", "−"),
    "title": "Survey 2026, bay 4\n\nOperator: J. Novák\n" + CLEAN,
    "settings above": "Points,Interval\n600,0.0005\n" + CLEAN,
    "setting directly above": "Model,X200\nSample Interval,5e-4\n" + BODY,
    "excel's hint": "sep=,\n" + CLEAN,
    "code fence": "```csv\n" + CLEAN + "```\n",
    "footer": CLEAN + "\nTotal rows: 600\nEnd of file\n",
    "empty rows": with_line(9, ROWS[7] + "\n\n,,\n  ") + ",,\n,,\n",
    "spare columns": CLEAN.replace("\n", ",,\n"),
    "text column": "time,ch1,ch2,note\n" + rows_of(lambda t, a, b: f"{t},{a},{b},all ok"),
    "text column first": "site,time,ch1,ch2\n" + rows_of(lambda t, a, b: f"North 2,{t},{a},{b}"),
    "time last": "ch1,ch2,Time\n" + rows_of(lambda t, a, b: f"{a},{b},{t}"),
    "time in another language": "Aika,U1,U2\n" + BODY,
    "milliseconds": "t_ms,ch1,ch2\n" + rows_of(lambda t, a, b: f"{t * 1e3:.1f},{a},{b}"),
    "microseconds": "Zeit [µs],ch1,ch2\n" + rows_of(lambda t, a, b: f"{t * 1e6:.0f},{a},{b}"),
    "unit row": "Time,A,B\nms,V,V\n" + rows_of(lambda t, a, b: f"{t * 1e3:.1f},{a},{b}"),
    "numpy's header": "# time(ms) a b\n" + rows_of(lambda t, a, b: f"{t * 1e3:.18e} {a:.18e} {b:.18e}"),
    "pandas' index": ",time,ch1,ch2\n" + "".join(f"{index},{row}\n" for index, row in enumerate(ROWS)),
    "pandas' numbered columns": "0,1,2\n" + rows_of(lambda t, a, b: f"{t + 0.5},{a},{b}"),
    "seconds since 1970": "timestamp,ch1,ch2\n" + rows_of(lambda t, a, b: f"{1.8e9 + t:.6f},{a},{b}"),
    "rate in the header": "# Sample rate: 2 kHz\n" + rows_of(lambda t, a, b: f"{a},{b}"),
    "rate with thousands": "Sampling frequency = 2,000 Hz\n" + rows_of(lambda t, a, b: f"{a},{b}"),
    "rate in a cell": "Sample Rate (kHz),2,2\nA,B\n" + rows_of(lambda t, a, b: f"{a},{b}"),
    "rate in a column": "a,b,sample_rate\n" + rows_of(lambda t, a, b: f"{a},{b},2000"),
    "interval with its unit": "Time interval :,500.0uS\n,CH1,CH2\n"
    + rows_of(lambda t, a, b: f"{t * 2e3:.0f},{a},{b}"),
    "dashes for units": "time,ch1,ch2\n-,-,-\n" + BODY,
    "dashes among the units": "time,ch1,ch2\n-,-,V\n" + BODY,
    "times beyond the samples": "x-axis,1,2\nsecond,Volt,Volt\n-1.0E-03,,\n-5.0E-04,,\n"
    + BODY
    + "+3.0E-01,,\n",
    "interval among the names": "CH1V,CH2V,t0 =-2.0e+00, tInc = 5.0e-04,\n"
    + rows_of(lambda t, a, b: f"{a},{b},,"),
    "interval for each channel": "Sample Interval,CH1:0.0005 CH2:0.0005\n"
    + rows_of(lambda t, a, b: f"{a},{b}"),
    "settings above an empty column": "A,x,y\nHResolution,5e-4,5e-4\n" + rows_of(lambda t, a, b: f",{a},{b}"),
    "events above": "Events\nType,Event,Time\n1,storing started,0.0\n2,storing stopped,0.3\n\nData1\n"
    + CLEAN,
    "notes beside": with_line(3, ROWS[1] + ",,Mean,3.5"),
    "means below": CLEAN + "Mean,0.5,0.25\n",
    "seconds below another unit": "Horizontal Units,us\nSecond,Value,Value\n" + BODY,
    "interval against another unit": "Sample Interval,5e-4\nHorizontal Units,us\nTime,A,B\n" + BODY,
    "time before each channel": "Time - Plot 0,U,Time - Plot 1,I\n"
    + rows_of(lambda t, a, b: f"{t},{a},{t + 1e-5},{b}"),
    "time again under any name": "Mode,Detail,Mode,Detail\n" + rows_of(lambda t, a, b: f"{t},{a},{t},{b}"),
    "unit joined to the name": "TimeMs,ch1,ch2\n" + rows_of(lambda t, a, b: f"{t * 1e3:.1f},{a},{b}"),
    "rate with a space": "Scan rate: 2 000 Hz\n" + rows_of(lambda t, a, b: f"{a},{b}"),
    "full scale beside the rate": "Range FS: 10\nSample rate: 2000\n" + rows_of(lambda t, a, b: f"{a},{b}"),
    "fixed decimals to the very end": FIXED.rstrip(),
    "columns called first and second": "time,first,second\n" + BODY,
    "r's names": "Time..ms.,ch1,ch2\n" + IN_MS,
    "unit after a colon": "time: ms,ch1,ch2\n" + IN_MS,
    "unit spelled out": "Zeit in Millisekunden,ch1,ch2\n" + IN_MS,
    "full-width unit": "時間[ｍｓ],ch1,ch2\n" + IN_MS,
    "r's row numbers": "time_ms,ch1,ch2\n"
    + "".join(f"{n},{row}\n" for n, row in enumerate(IN_MS.split(), 1)),
    "named rows": "".join(
        f"{name},{','.join(map(str, row))}\n"
        for name, row in zip(("t_ms", "a", "b"), (TIMES * 1e3, *VALUES), strict=True)
    ),
    "second time column": "t1,a,t2,b\n" + rows_of(lambda t, a, b: f"{t},{a},{t + 1e-5},{b}"),
    "date and label as numbers": "Date,Time,a,b,label\n" + rows_of(lambda t, a, b: f"20260501,{t},{a},{b},1"),
    "rest of the second apart": "No.,Time,us,ch1,ch2\n"
    + rows_of(lambda t, a, b: f"{t * 2e3:.0f},10:11:{12 + (t >= 0.1)},{(t + 0.9) * 1e6 % 1e6:06.0f},{a},{b}"),
    "unit in brackets after the rate": "Sample rate: 2 [kHz]\n" + rows_of(lambda t, a, b: f"{a},{b}"),
    "unit in brackets after the interval": "Time step: 500 (us)\n" + rows_of(lambda t, a, b: f"{a},{b}"),
    "iso with zone": stamped(lambda moment: moment.isoformat(timespec="microseconds")),
    "iso with z": stamped(lambda moment: moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ")),
    "iso without zone": stamped(lambda moment: moment.strftime("%Y-%m-%d %H:%M:%S.%f")),
    "change to summer time": stamped(changing_zone),
    "american clock": stamped(lambda moment: moment.strftime("%m/%d/%Y %I:%M:%S.%f %p")),
    "date and time apart": "date," + stamped(lambda moment: moment.strftime("%d.%m.%Y,%H:%M:%S.%f")),
    "german clock": german(stamped(lambda moment: moment.strftime("%d/%m/%Y %H:%M:%S.%f"))),
}
