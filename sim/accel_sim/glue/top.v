// What cocotb sees. A toggle of `go` clocks the harness until it stops; `done` then follows.
`timescale 1ns / 1ns

module accel_top;
  reg [63:0] mailbox  /*verilator public_flat_rw*/ = 0;
  reg go  /*verilator public_flat_rw*/ = 0;
  reg done  /*verilator public_flat_rw*/ = 0;

`ifdef VERILATOR
  // The harness is a library of its own, so this module is compiled once for all kernels.
  import "DPI-C" function void accel_start();
  import "DPI-C" function void accel_run(longint mailbox);
  import "DPI-C" function void accel_finish();
  initial accel_start();
  always @(posedge go, negedge go) begin
    accel_run(mailbox);
    done <= go;
  end
  final accel_finish();
`else
  reg clk = 0;
  wire stopped;
  accel_harness harness (.clk(clk), .stopped(stopped));

  always begin
    wait (go != done);
    $accel_mailbox(mailbox);
    begin : launch
      forever begin
        #(`ACCEL_HALF_PERIOD) clk = 1;
        #(`ACCEL_HALF_PERIOD) clk = 0;
        if (stopped) disable launch;
      end
    end
    $fflush;
    done = go;
  end

  reg [8*4096-1:0] waves;
  initial
    if ($value$plusargs("waves=%s", waves)) begin
      $dumpfile(waves);
      $dumpvars(0, harness);
    end
`endif
endmodule
