<system version="2">
  <cpu numaid="0" affinity="ffffffff" arch="x86_64" vendor="AuthenticAMD" familyid="175" modelid="1">
    <pci busid="0000:01:00.0" class="0x038000" vendor="0x1002" device="0x66a1" link_speed="16.0 GT/s PCIe" link_width="16"/>
    <pci busid="0000:02:00.0" class="0x038000" vendor="0x1002" device="0x66a1" link_speed="16.0 GT/s PCIe" link_width="16"/>
  </cpu>
</system>
