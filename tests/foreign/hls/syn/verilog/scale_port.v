// An AXI4-Lite port that takes AW, then W, and hands out plain strobes.
`timescale 1 ns / 1 ps
module scale_port (
    input clk, reset, AWVALID, WVALID, BREADY, ARVALID, RREADY,
    input [6:0] AWADDR,
    output AWREADY, WREADY, BVALID, ARREADY, writes, reads,
    output reg RVALID,
    output reg [6:0] address
);
  reg [1:0] state;
  assign {BVALID, WREADY, AWREADY} = 3'b001 << state;
  assign {ARREADY, writes, reads} = {!RVALID, WVALID && WREADY, ARVALID && !RVALID};
  always @(posedge clk) begin
    if (AWVALID && AWREADY) {state, address} <= {2'd1, AWADDR};
    if (writes) state <= 2;
    if (BVALID && BREADY) state <= 0;
    RVALID <= reads || (RVALID && !RREADY);
    if (reset) {state, RVALID} <= 0;
  end
endmodule
