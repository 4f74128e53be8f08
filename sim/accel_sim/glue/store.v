// The ports of harness/store.py, over the functions of store.h.

module accel_load_port #(parameter BYTES = 4) (
    input clk, input enable, input [63:0] address, input [BYTES-1:0] keep,
    output reg [8*BYTES-1:0] data = 0
);
  // Public, or Verilator would not know that the C code writes it.
  reg [8*BYTES-1:0] loaded  /*verilator public_flat_rw*/;
  always @(posedge clk)
    if (enable) begin
`ifdef VERILATOR
      $c("accel::load(", loaded, ",", address, ",", keep, ",", &keep, ",", BYTES, ");");
`else
      $accel_load(loaded, address, keep);
`endif
      data <= loaded;
    end
endmodule

module accel_store_port #(parameter BYTES = 4) (
    input clk, input enable, input [63:0] address, input [BYTES-1:0] keep,
    input [8*BYTES-1:0] data, output reg unknown = 0
);
  always @(posedge clk)
`ifdef VERILATOR
    if (enable) $c("accel::store(", data, ",", address, ",", keep, ",", &keep, ",", BYTES, ");");
`else
    if (enable) unknown <= $accel_store(data, address, keep);
    else unknown <= 0;
`endif
endmodule

module accel_unknown #(parameter WIDTH = 1) (input [WIDTH-1:0] value, output found);
`ifdef VERILATOR
  assign found = 0;
`else
  assign found = ^value === 1'bx;
`endif
endmodule
